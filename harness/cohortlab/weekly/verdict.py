"""How a weekly job ended, and telling a webhook."""

import html
import json
import urllib.error
import urllib.request
from dataclasses import dataclass, field
from http.client import HTTPException
from typing import Any, Literal

from cohortlab.reporting import Report
from cohortlab.reporting.scorecard import REHEARSAL

WEBHOOK = "COHORTLAB_WEBHOOK_URL"
Status = Literal["dropped", "canary_failed", "failed", "incomplete", "passed"]
# The first that applies is the job's.
ENDINGS: dict[Status, tuple[int, str]] = {
    "dropped": (1, "a drop beyond noise"),
    "canary_failed": (1, "the canary failed"),
    "failed": (2, "a step could not run"),
    "incomplete": (3, "incomplete"),
    "passed": (0, "no drop beyond noise"),
}


@dataclass
class Verdict(Report):
    job: str
    rehearsal: bool
    problems: list[tuple[Status, str]] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)  # what was found, whether or not it is a problem
    comparisons: list[dict[str, Any]] = field(default_factory=list)
    spent_usd: float | None = 0  # None where some calls have no known cost
    published: bool = False

    @property
    def status(self) -> Status:
        found = {status for status, _ in self.problems}
        return next((status for status in ENDINGS if status in found), "passed")

    def __str__(self) -> str:
        heading = [f"{self.job}: {ENDINGS[self.status][1]}.", *[REHEARSAL] * self.rehearsal]
        return "\n".join([*heading, *(text for _, text in self.problems), *self.lines])

    def as_json(self) -> dict[str, Any]:
        return {
            "job": self.job,
            "verdict": self.status,
            "cause": " ".join(text for status, text in self.problems if status == self.status) or None,
            "rehearsal": self.rehearsal,
            "spent_usd": self.spent_usd,
            "published": self.published,
            "comparisons": self.comparisons,
            "text": str(self),
        }


def notify(url: str, verdict: Verdict) -> str | None:
    """Returns what went wrong, never with the address: that is a secret. `text` is escaped as Slack expects."""
    body = json.dumps(verdict.as_json() | {"text": html.escape(str(verdict), quote=False)}).encode()
    if not url.startswith(("http://", "https://")):
        return f"{WEBHOOK} must be an http:// or https:// address"
    try:
        request = urllib.request.Request(url, body, {"Content-Type": "application/json", "User-Agent": "cohortlab"})
        with urllib.request.urlopen(request, timeout=30) as response:
            return None if response.url == url else f"it redirects, so {WEBHOOK} needs its new address"
    except urllib.error.HTTPError as error:
        return f"it answered {error.code}"
    except OSError, ValueError, HTTPException:
        return f"{WEBHOOK} could not be reached"
