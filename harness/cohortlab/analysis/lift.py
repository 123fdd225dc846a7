"""The lift of each context over the baseline, and the verdict that its interval supports."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from cohortlab.analysis.intervals import (
    Counted,
    Difference,
    Direction,
    Pair,
    Sides,
    Tally,
    difference,
    possible_change,
    trials_to_narrow,
    ungraded_in,
)

Verdict = Literal["validated", "weak", "unsupported", "undecided"]


class Bands(NamedTuple):
    """The least lift that counts as weak, and as validated."""

    weak: float = 0.10
    validated: float = 0.30

    def verdict(self, lift: Difference) -> Verdict:
        if lift.low >= self.validated:
            return "validated"
        if lift.high < self.weak:
            return "unsupported"
        return "weak" if lift.low >= self.weak and lift.high < self.validated else "undecided"


USUAL_BANDS = Bands()


class Arm(NamedTuple):
    suite: str
    experiment: str
    env_id: str | None
    context: str


@dataclass(frozen=True, kw_only=True)
class Lift:
    """Rates and lifts are shares, over the paired evals alone. With none, they and all findings are None."""

    suite: str
    experiment: str
    env_id: str | None
    context: str
    baseline: str
    comparisons: int  # how many contexts the interval allows for
    evals: int
    trials: int
    baseline_rate: float | None = None
    context_rate: float | None = None
    lift: float | None = None
    low: float | None = None
    high: float | None = None
    worst: float | None = None
    best: float | None = None
    direction: Direction | None = None
    verdict: Verdict | None = None
    trials_needed: int | None = None  # None once decided, and where the estimate is on the edge of a band
    helped: list[str]
    hurt: list[str]
    unpaired: list[str]
    ungraded: int  # of the evals that both sides ran, paired or not; `worst` and `best` are over those too


def grouped[T, K: Hashable](items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


class PairedEval(NamedTuple):
    """One version of an eval: its trials in the baseline, and in another context."""

    name: str
    before: Sequence[Counted]
    after: Sequence[Counted]
    pair: Pair | None  # None without a grade on both sides


def paired_arms(trials: Iterable[Counted], baseline: str) -> dict[Arm, list[PairedEval]]:
    """Each context that ran beside the baseline, with its evals.

    Only trials of one environment and one version of an eval are ever set against each other.
    """
    cells = {
        arm: grouped(members, _version)
        for arm, members in grouped(trials, lambda t: Arm(t.suite, t.experiment, t.env_id, t.context)).items()
    }
    arms: dict[Arm, list[PairedEval]] = {}
    for arm, after in cells.items():
        if arm.context != baseline and (before := cells.get(arm._replace(context=baseline))):
            arms[arm] = []
            for version in sorted({*before, *after}):
                sides = before.get(version, []), after.get(version, [])
                pair = Pair(*map(Tally.of, sides))
                arms[arm].append(PairedEval(version[0], *sides, pair if pair.before.n and pair.after.n else None))
    return arms


def _version(trial: Counted) -> tuple[str, str, str]:
    return trial.eval, trial.task_hash or "", trial.grader_hash or ""


def lifts(trials: Iterable[Counted], baseline: str, bands: Bands = USUAL_BANDS) -> list[Lift]:
    arms = paired_arms(trials, baseline)
    return [
        _lift(arm, arms[arm], baseline, sum(other[:3] == arm[:3] for other in arms), bands)
        for arm in sorted(arms, key=str)
    ]


def _run_by_both(evals: Sequence[PairedEval]) -> list[Sides]:
    """Whatever their versions, since in a regrade a trial with no work to grade may keep the hash of the old grader."""
    cells = [
        ([trial for each in own for trial in each.before], [trial for each in own for trial in each.after])
        for own in grouped(evals, lambda each: each.name).values()
    ]
    return [cell for cell in cells if all(cell)]


def _lift(arm: Arm, evals: Sequence[PairedEval], baseline: str, comparisons: int, bands: Bands) -> Lift:
    pairs = [each.pair for each in evals if each.pair]
    shared = _run_by_both(evals)
    figures = {}
    if pairs:
        found = difference(pairs, comparisons)
        verdict = bands.verdict(found)
        room = min(abs(found.estimate - edge) for edge in bands)
        can_settle = verdict == "undecided" and room >= 0.005
        figures = {
            "baseline_rate": sum(pair.before.rate for pair in pairs) / len(pairs),
            "context_rate": sum(pair.after.rate for pair in pairs) / len(pairs),
            "lift": found.estimate,
            "low": found.low,
            "high": found.high,
            **possible_change(shared)._asdict(),
            "direction": found.direction,
            "verdict": verdict,
            "trials_needed": trials_to_narrow(pairs, room, comparisons) if can_settle else None,
        }
    return Lift(
        **arm._asdict(),
        baseline=baseline,
        comparisons=comparisons,
        evals=len(pairs),
        unpaired=[each.name for each in evals if not each.pair],
        helped=[each.name for each in evals if each.pair and each.pair.change > 0],
        hurt=[each.name for each in evals if each.pair and each.pair.change < 0],
        ungraded=ungraded_in(shared),
        trials=sum(side.n for pair in pairs for side in pair),
        **figures,
    )
