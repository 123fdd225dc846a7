"""What moved between two runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from cohortlab.analysis.intervals import Difference, Direction, Pair, Sides, Tally, difference
from cohortlab.analysis.lift import grouped
from cohortlab.results.records import TrialRecord

Cells = dict[tuple[str, ...], list[TrialRecord]]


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
    shared: Sequence[Sides] = ()  # all the trials, graded or not, of each cell that both runs have

    @cached_property
    def overall(self) -> Difference:
        return difference([match.pair for match in self.matches])

    @cached_property
    def moved(self) -> list[Match]:
        """The cells that moved beyond noise, allowing for how many are looked at."""
        if len(self.matches) == 1:
            return [] if self.overall.low <= 0 <= self.overall.high else list(self.matches)
        return [match for match in self.matches if match.pair.beyond_noise(len(self.matches))]

    def direction_of(self, match: Match) -> Direction:
        return "unclear" if match not in self._moved else "helps" if match.pair.change > 0 else "hurts"

    @cached_property
    def _moved(self) -> set[Match]:
        return set(self.moved)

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
    matches, shared, cells = [], [], 0
    for suite in sorted({*sides[0], *sides[1]}):
        whole = _cells([side.get(suite, []) for side in sides])
        shared += [(trials, whole[1][key]) for key, trials in whole[0].items() if key in whole[1]]
        old, new = map(_graded, whole)
        matches += [Match(old[key], new[key]) for key in sorted(old) if key in new]
        cells += len({*old, *new})
    return Changes(matches, cells - len(matches), shared)


def _cells(sides: Sequence[Sequence[TrialRecord]]) -> list[Cells]:
    varied = [
        field
        for field in ("experiment", "context")
        if any(len({getattr(trial, field) for trial in side}) > 1 for side in sides)
    ]
    return [grouped(side, lambda trial: (trial.eval, *(getattr(trial, field) for field in varied))) for side in sides]


def _graded(cells: Cells) -> Cells:
    graded = {key: [trial for trial in trials if trial.is_graded] for key, trials in cells.items()}
    return {key: trials for key, trials in graded.items() if trials}
