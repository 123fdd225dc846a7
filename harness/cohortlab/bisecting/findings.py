"""What grading saved work can show."""

from dataclasses import dataclass, field
from typing import Literal

from cohortlab.analysis.changes import Match
from cohortlab.analysis.factors import Factor


@dataclass
class Culprit:
    change: str
    together: Literal["resolve", "break"] | None  # of several: they cannot be had apart, or are harmless apart
    breaks: list[str]  # the saved work
    error: str
    untried: list[str]  # releases in between, which could not be installed or graded
    alongside: list[str]  # what else differs between the last environment that passes and the first that fails
    data_format: bool  # the work holds state that the package may have written


@dataclass
class Unnarrowed:
    """Work that passes on one environment and fails on the other, with no cause shown."""

    suspects: list[str]
    reason: str
    breaks: list[str]
    error: str


@dataclass
class Findings:
    culprits: list[Culprit] = field(default_factory=list)
    unnarrowed: list[Unnarrowed] = field(default_factory=list)
    changed_since: list[Factor] = field(default_factory=list)  # the earlier run, for work that fails on its own
    grading_errors: list[str] = field(default_factory=list)  # why the cells in `ungraded` are
    # A cell whose work is in neither of the first two is in one of these.
    still_passes: list[Match] = field(default_factory=list)
    fails_on_its_own: list[Match] = field(default_factory=list)
    unsteady: list[Match] = field(default_factory=list)
    ungraded: list[Match] = field(default_factory=list)
    not_saved: list[Match] = field(default_factory=list)
    calls_models: list[Match] = field(default_factory=list)

    @property
    def complete(self) -> bool:
        """Whether the packages were shown, for every cell, to be the cause or not to be."""
        open_cells = (self.fails_on_its_own, self.unsteady, self.ungraded, self.not_saved, self.calls_models)
        return not (self.unnarrowed or any(open_cells))
