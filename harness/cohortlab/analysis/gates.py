"""The gates that a run must pass in CI."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from cohortlab.analysis.changes import Changes
from cohortlab.analysis.intervals import Tally
from cohortlab.history.records import TrialRecord

Status = Literal["passed", "warning", "failed"]


class Gate(NamedTuple):
    name: str
    status: Status
    message: str


def reaches(trials: Sequence[TrialRecord], least: float) -> bool:
    tally = Tally.of(trials)
    return tally.n > 0 and tally.rate >= least


def drop_status(changes: Changes) -> Status:
    """With nothing to compare, it fails: a gate that saw nothing must not look like one that passed."""
    if not changes.matches or changes.dropped:
        return "failed"
    return "warning" if changes.overall.estimate < 0 else "passed"
