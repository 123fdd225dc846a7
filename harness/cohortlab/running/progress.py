"""How far a run has come, as its listener hears after each trial."""

import datetime
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from cohortlab.notices import say
from cohortlab.results.records import TrialRecord
from cohortlab.text import money, printable


@dataclass(frozen=True)
class Progress:
    """The first has no `trial`, and comes before any has begun."""

    total: int
    spent: Callable[[], float | None]  # dollars so far; None in a rehearsal
    uncounted: str  # the agents whose spend cannot be seen
    began: float
    done: int = 0
    passed: int = 0
    trial: TrialRecord | None = None  # the one that has just ended

    @property
    def summary(self) -> str:
        spend = "no spend" if (spent := self.spent()) is None else f"{money(spent)} spent"
        spend += f" apart from {self.uncounted}'s" * bool(self.uncounted)
        text = f"{self.done}/{self.total} done, {self.passed} passed, {spend}"
        if not 0 < self.done < self.total:
            return text
        left = (time.monotonic() - self.began) / self.done * (self.total - self.done)
        return f"{text}, {datetime.timedelta(seconds=round(left))} left"

    @property
    def line(self) -> str:
        if not (t := self.trial):
            return ""
        why = f" ({t.reason}: {t.detail})" if t.reason else ""
        return printable(f"{t.suite}/{t.eval} {t.experiment} {t.context} #{t.rep}: {t.outcome}{why}")

    def __str__(self) -> str:
        return f"[{self.summary}] {self.line}".rstrip()


def follow(total: int, spent: Callable[[], float | None], uncounted: str = "") -> Callable[[TrialRecord], None]:
    """Returns what to call as each trial ends."""
    say(progress := Progress(total, spent, uncounted, time.monotonic()))

    def report(trial: TrialRecord) -> None:
        nonlocal progress
        passed = progress.passed + (trial.outcome == "pass")
        say(progress := replace(progress, done=progress.done + 1, passed=passed, trial=trial))

    return report
