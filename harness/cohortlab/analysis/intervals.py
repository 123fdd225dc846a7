"""The difference between two pass rates, paired by eval. Every comparison in cohortlab rests on this."""

import math
from collections.abc import Iterable, Sequence
from statistics import NormalDist, fmean
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:  # a scorecard does without pydantic, which is slow to load
    from cohortlab.results.records import TrialRecord

ALPHA = 0.025  # on each side of a 95% interval
NORMAL = NormalDist()


class Result(NamedTuple):
    """As much of a trial's record as a lift needs."""

    suite: str
    experiment: str
    env_id: str | None
    context: str
    eval: str
    task_hash: str | None
    grader_hash: str | None
    outcome: str


type Counted = TrialRecord | Result
type Sides = tuple[Sequence[Counted], Sequence[Counted]]  # a cell's trials before, and after
Direction = Literal["helps", "hurts", "unclear"]


class Possible(NamedTuple):
    """What a figure could be if every trial had a grade. Unlike an interval, it says nothing about noise."""

    worst: float
    best: float


class Tally(NamedTuple):
    passes: int
    n: int

    @classmethod
    def of(cls, trials: Iterable[Counted]) -> Tally:
        passed = [trial.outcome == "pass" for trial in trials if trial.outcome in ("pass", "fail")]
        return cls(sum(passed), len(passed))

    def possible(self, trials: int) -> Possible:
        """The rate of this many trials, if all those beyond the graded ones failed, and if all passed."""
        return Possible(self.passes / trials, (trials - self.n + self.passes) / trials)

    @property
    def rate(self) -> float:
        return self.passes / self.n

    @property
    def noise(self) -> float:
        """The variance of one trial, without bias. One trial cannot show it, so it is then the most that it can be."""
        return self.rate * (1 - self.rate) * self.n / (self.n - 1) if self.n > 1 else 0.25

    def __str__(self) -> str:
        return f"{self.passes}/{self.n}"


class Pair(NamedTuple):
    """One eval on both sides. Each has a graded trial."""

    before: Tally
    after: Tally

    @property
    def change(self) -> float:
        return self.after.rate - self.before.rate

    @property
    def variance(self) -> float:
        """With a single trial on a side, the squared change stands in: on average it is no less than the variance."""
        return sum(side.noise / side.n for side in self) if min(side.n for side in self) > 1 else self.change**2

    def beyond_noise(self, among: int) -> bool:
        """Fisher's exact test, allowing for this pair being one of `among` that are looked at."""
        low, high = sorted(self, key=lambda side: side.rate)
        passes = low.passes + high.passes
        ways = sum(math.comb(low.n, k) * math.comb(high.n, passes - k) for k in range(low.passes + 1))
        return ways / math.comb(low.n + high.n, passes) <= ALPHA / among


class Difference(NamedTuple):
    estimate: float
    low: float
    high: float
    error: float  # the standard error

    @property
    def direction(self) -> Direction:
        return "helps" if self.low > 0 else "hurts" if self.high < 0 else "unclear"


def critical_value(comparisons: int) -> float:
    """By Bonferroni's rule, so that all the intervals hold together 95 times in 100."""
    return NORMAL.inv_cdf(1 - ALPHA / max(1, comparisons))


def difference(pairs: Sequence[Pair], comparisons: int = 1) -> Difference:
    """The mean change over these very evals, weighted equally. It says nothing about evals that were not run.

    Cells that always pass or always fail show no variance, so one trial's worth is added for each side.
    """
    guard = fmean([1 / pair.before.n**2 + 1 / pair.after.n**2 for pair in pairs])
    error = math.sqrt(sum(pair.variance for pair in pairs) + guard) / len(pairs)
    estimate = round(fmean([pair.change for pair in pairs]), 12) + 0.0  # changes that cancel give a plain 0
    margin = critical_value(comparisons) * error
    return Difference(estimate, max(-1, estimate - margin), min(1, estimate + margin), error)


def ungraded_in(cells: Iterable[Sides]) -> int:
    return sum(trial.outcome not in ("pass", "fail") for cell in cells for side in cell for trial in side)


def possible_change(cells: Iterable[Sides]) -> Possible:
    """The mean change over these cells, if every ungraded trial went against it, and if every one went for it."""
    rates = [[Tally.of(side).possible(len(side)) for side in cell] for cell in cells]
    worst = fmean([after.worst - before.best for before, after in rates])
    best = fmean([after.best - before.worst for before, after in rates])
    return Possible(round(worst, 12) + 0.0, round(best, 12) + 0.0)


def trials_to_narrow(pairs: Sequence[Pair], margin: float, comparisons: int = 1) -> int:
    """About how many more trials, over both sides, would bring the interval within `margin` of the estimate."""
    allowed = (margin * len(pairs) / critical_value(comparisons)) ** 2
    noise = sum(side.noise for pair in pairs for side in pair)
    reps = math.ceil((noise + math.sqrt(noise**2 + 8 * allowed)) / (2 * allowed))  # noise/r + 2/r^2 = allowed
    return sum(max(0, reps - side.n) for pair in pairs for side in pair) or 2 * len(pairs)
