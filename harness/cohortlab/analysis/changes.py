"""What moved between two runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from cohortlab.analysis.intervals import Difference, Pair, Tally, difference
from cohortlab.analysis.lift import grouped
from cohortlab.history.records import TrialRecord


@dataclass(frozen=True, eq=False)
class Match:
    """One cell's graded trials in each run."""

    before: Sequence[TrialRecord]
    after: Sequence[TrialRecord]

    @cached_property
    def pair(self) -> Pair:
        return Pair(Tally.of(self.before), Tally.of(self.after))

    @property
    def name(self) -> str:
        first, second = self.before[0], self.after[0]
        sides = ((first.experiment, second.experiment), (first.context, second.context))
        return ", ".join([f"{first.suite}/{first.eval}", *(" -> ".join(dict.fromkeys(side)) for side in sides)])


@dataclass(frozen=True)
class Changes:
    matches: Sequence[Match]
    unmatched: int  # cells that have a grade in one run only

    @cached_property
    def overall(self) -> Difference:
        return difference([match.pair for match in self.matches])

    @cached_property
    def moved(self) -> list[Match]:
        """The cells that moved beyond noise, allowing for how many are looked at."""
        if len(self.matches) == 1:
            return [] if self.overall.low <= 0 <= self.overall.high else list(self.matches)
        return [match for match in self.matches if match.pair.beyond_noise(len(self.matches))]

    @property
    def dropped(self) -> bool:
        return self.overall.high < 0 or any(match.pair.change < 0 for match in self.moved)

    @property
    def beyond_noise(self) -> bool:
        return self.overall.high < 0 or self.overall.low > 0 or bool(self.moved)


def real_work(trials: Sequence[TrialRecord]) -> Sequence[TrialRecord]:
    """Beside real agents' trials, stored answers would lift a rate and dilute a change."""
    return [trial for trial in trials if not trial.rehearsal] or trials


def changes_between(before: Sequence[TrialRecord], after: Sequence[TrialRecord]) -> Changes:
    """Cells are matched by eval, experiment and context.

    Where each run has a single experiment, or a single context, in a suite, those are matched whatever their names.
    """
    sides = [grouped(real_work(trials), lambda trial: trial.suite) for trials in (before, after)]
    matches, cells = [], 0
    for suite in sorted({*sides[0], *sides[1]}):
        old, new = _cells([side.get(suite, []) for side in sides])
        matches += [Match(old[key], new[key]) for key in sorted(old) if key in new]
        cells += len({*old, *new})
    return Changes(matches, cells - len(matches))


def _cells(sides: Sequence[Sequence[TrialRecord]]) -> list[dict[tuple[str, ...], list[TrialRecord]]]:
    varied = [
        field
        for field in ("experiment", "context")
        if any(len({getattr(trial, field) for trial in side}) > 1 for side in sides)
    ]
    return [
        grouped(
            (trial for trial in side if trial.outcome in ("pass", "fail")),
            lambda trial: (trial.eval, *(getattr(trial, field) for field in varied)),
        )
        for side in sides
    ]
