"""The gates that a run must pass in CI."""

from typing import Literal, NamedTuple

from cohortlab.analysis.changes import Changes
from cohortlab.analysis.intervals import Tally

Status = Literal["passed", "warning", "failed"]


class Gate(NamedTuple):
    name: str
    status: Status
    message: str


def floor_status(tally: Tally, trials: int, least: float) -> Status:
    """It warns where the graded trials reach the floor, and the others of `trials` could take the rate under it."""
    if not tally.n or tally.rate < least:
        return "failed"
    return "warning" if tally.possible(trials).worst < least else "passed"


def drop_status(changes: Changes) -> Status:
    """With nothing to compare, it fails: a gate that saw nothing must not look like one that passed."""
    if not changes.matches or changes.dropped:
        return "failed"
    return "warning" if changes.overall.estimate < 0 else "passed"
