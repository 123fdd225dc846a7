"""The results.json of pixeltable-eval, in all its forms."""

import re
from collections.abc import Sequence
from typing import Any

from pydantic import AwareDatetime, Field

from cohortlab.errors import Reason
from cohortlab.files import digest
from cohortlab.history.importers.common import Converted, Foreign, Imported, excerpt, known_environment
from cohortlab.results.records import CheckResult, Outcome, StoppedBy, TrialRecord

# These are matched against the runner's own error, never against what the agent's code printed.
LIMITS: dict[StoppedBy, str] = {"timeout": r"^timeout after", "turns": r"max[_ ]turns"}
FAULTS = {
    Reason.NO_CREDIT: r"spend limit|usage-credits|session limit|credit balance",
    Reason.BAD_KEY: r"api[_ ]key|authentication",
    Reason.RATE_LIMITED: r"rate[_ ]limit",
    Reason.UNKNOWN_MODEL: r"model.*(deprecated|not.found|not exist|end.of.life)|deprecated.*model",
    Reason.PROVIDER_DOWN: r"overloaded|econnrefused|etimedout|socket hang up",
}
NOT_PACKAGES = ("platform", "judge_model")


class Row(Foreign):
    story: str
    context_level: str
    rep: int
    runner: str
    passed: bool = Field(alias="pass")
    runner_model: str | None = None
    timestamp: AwareDatetime | None = None
    environment: dict[str, Any] | None = None
    runner_elapsed_seconds: float | None = None
    tokens_in: int | None = None
    tokens_out: int | None = None
    turns: int | None = None
    cost_usd: float | None = None
    files_created: tuple[str, ...] = ()
    is_infra_error: bool | None = None
    error: str | None = None
    score: float | None = None
    llm_score: float | None = None
    static_pass: bool | None = None
    functional_pass: bool | None = None
    functional_details: dict[str, Any] | None = None
    sandbox_stderr: str | None = None
    idiomaticity: float | None = None
    hallucination_count: int | None = None
    hallucinations_found: tuple[str, ...] = ()
    positive_hits: dict[str, bool] = Field(default_factory=dict)
    negative_hits: dict[str, bool] = Field(default_factory=dict)

    @property
    def details(self) -> dict[str, Any]:
        return self.functional_details or {}

    @property
    def metered(self) -> bool:
        """Where nothing was measured, the file has no tokens and one turn."""
        return bool(self.tokens_in or self.tokens_out)

    @property
    def stopped_by(self) -> StoppedBy | None:
        return next((limit for limit, text in LIMITS.items() if re.search(text, self.error or "", re.I)), None)

    @property
    def fault(self) -> Reason | None:
        # An infra_note is written by whoever ran the evals.
        if report := (None if self.stopped_by else self.error) or self.details.get("infra_note"):
            named = (reason for reason, text in FAULTS.items() if re.search(text, str(report), re.I))
            return next(named, Reason.AGENT_CRASHED)
        # The oldest form took the CLI's own report of a failed start for the agent's code, and ran it.
        unanswered = not (self.metered or self.files_created) and '"total_cost_usd":0,' in (self.sandbox_stderr or "")
        return Reason.AGENT_CRASHED if unanswered else None


def recognises(row: dict[str, Any]) -> bool:
    return "story" in row and "context_level" in row


def convert(rows: Sequence[Row], source: str) -> Converted:
    skipped = {row.story for row in rows if row.details.get("skipped") and not row.fault}
    notes = [
        f"The functional check was skipped in some trials of {', '.join(sorted(skipped))}. All trials of such an eval "
        "are unverified, since a rate over the rest would be biased."
    ]
    return Converted([_imported(row, row.story in skipped) for row in rows], notes if skipped else [])


def _imported(row: Row, unverified: bool) -> Imported:
    versions = {name: version for name, version in (row.environment or {}).items() if name not in NOT_PACKAGES}
    environment = known_environment({("interpreter" if n == "python" else "python", n): v for n, v in versions.items()})
    agent = row.runner.replace("_", "-")
    usage = {"turns": row.turns, "input_tokens": row.tokens_in, "output_tokens": row.tokens_out}
    grade = {"outcome": "infra_error", "reason": row.fault} if row.fault else _grade(row, unverified)
    trial = TrialRecord.model_validate(
        {
            "trial_id": digest("pixeltable", row.story, row.runner, row.context_level, row.rep, row.timestamp or row),
            "suite": "pixeltable",
            "eval": row.story,
            "experiment": "+".join(filter(None, (agent, row.runner_model))),
            "agent": agent,
            "model": row.runner_model,
            "context": row.context_level,
            "rep": row.rep,
            "env_id": environment and environment.env_id,
            "started_at": row.timestamp,
            "duration_s": row.runner_elapsed_seconds,
            "stopped_by": row.stopped_by,
            "cost_usd": row.cost_usd or None,
            "detail": excerpt(row.error or row.details.get("infra_note") or row.details.get("error")),
            **(usage if row.metered else {}),
            **grade,
        }
    )
    stored: Outcome = "infra_error" if row.is_infra_error else "pass" if row.passed else "fail"
    return Imported(trial, stored, environment)


def _grade(row: Row, unverified: bool) -> dict[str, object]:
    """Where the work was to be run, that decides, and the patterns are advisory, as they were in the source."""
    functional = None if row.details.get("skipped") else row.functional_pass
    by_running = functional is not None or bool(row.details.get("skipped"))
    patterns = {**row.positive_hits, **{f"avoids: {name}": not hit for name, hit in row.negative_hits.items()}}
    checks = [
        CheckResult(name=name, kind="static", required=not by_running, passed=ok) for name, ok in patterns.items()
    ]
    if by_running:
        detail = excerpt(row.details.get("reason"))
        checks.append(CheckResult(name="functional", kind="functional", passed=functional, detail=detail))
    ran = [check.passed for check in checks if check.passed is not None]
    return {
        "outcome": "unverified"
        if unverified
        else "pass"
        if (functional if by_running else row.static_pass)
        else "fail",
        "checks": checks,
        "functional_pass": functional,
        "static_pass": row.static_pass,
        "score": sum(ran) / len(ran) if ran else None,
        "composite": row.score,
        "quality": row.llm_score,
        "judge_model": (row.environment or {}).get("judge_model"),
        "idiomaticity": row.idiomaticity,
        "hallucinations": row.hallucination_count,
        "invented": row.hallucinations_found,
    }
