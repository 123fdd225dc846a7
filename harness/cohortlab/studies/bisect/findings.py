"""What `bisect` can show."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

CONTROL = "control"  # in place of a factor: the earlier setup, run afresh


@dataclass
class Culprit:
    """A change in the packages that was shown to break saved work."""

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
class SwapResult:
    """The earlier setup with one factor of the later run. Its findings are None until it has run."""

    factor: str
    arm: str
    trials: int
    price_usd: float | None
    rehearsal: bool
    details: Sequence[str] = ()
    run: str | None = None
    change: float | None = None
    low: float | None = None
    high: float | None = None
    ungraded: int | None = None
    also_changed: list[str] | None = None
    took_effect: bool | None = None
    is_cause: bool | None = None


@dataclass
class Findings:
    """Why cells pass less often in one run than in an earlier one. docs/attribution.md explains each field."""

    before: str = ""
    after: str = ""
    culprits: list[Culprit] = field(default_factory=list)
    unnarrowed: list[Unnarrowed] = field(default_factory=list)
    # A cell whose work is in neither of those is in one of these six.
    still_passes: list[str] = field(default_factory=list)
    fails_on_its_own: list[str] = field(default_factory=list)
    unsteady: list[str] = field(default_factory=list)
    ungraded: list[str] = field(default_factory=list)
    not_saved: list[str] = field(default_factory=list)
    calls_models: list[str] = field(default_factory=list)
    changed_since: dict[str, list[str]] = field(default_factory=dict)  # the earlier run, for work that fails on its own
    grading_errors: list[str] = field(default_factory=list)  # why the cells in `ungraded` are
    swaps: list[SwapResult] = field(default_factory=list)
    not_swapped: list[str] = field(default_factory=list)
    spent_usd: float | None = 0.0
    swaps_complete: bool = True  # all that were to run got their grades

    @property
    def complete(self) -> bool:
        """Whether the packages were shown, for every cell, to be the cause or not to be."""
        open_cells = (self.fails_on_its_own, self.unsteady, self.ungraded, self.not_saved, self.calls_models)
        return not (self.unnarrowed or any(open_cells))
