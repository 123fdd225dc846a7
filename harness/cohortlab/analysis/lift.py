"""The lift of each context over the baseline, and the verdict that its interval supports."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar

from cohortlab.analysis.intervals import Counted, Difference, Pair, Tally, difference, trials_to_narrow

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)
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


@dataclass(frozen=True)
class Lift:
    """Rates and lifts are shares, over the paired evals alone. With none, they and the verdict are None."""

    suite: str
    experiment: str
    env_id: str | None
    context: str
    baseline: str
    comparisons: int  # how many contexts the interval allows for
    evals: int
    unpaired: list[str]
    helped: list[str]
    hurt: list[str]
    trials: int
    baseline_rate: float | None = None
    context_rate: float | None = None
    lift: float | None = None
    low: float | None = None
    high: float | None = None
    verdict: Verdict | None = None
    trials_needed: int | None = None  # None once decided, and where the estimate is on the edge of a band


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def paired_arms(trials: Iterable[Counted], baseline: str) -> dict[Arm, list[tuple[str, Pair | None]]]:
    """Each context that ran beside the baseline, with its evals. One without a grade on both sides has no pair.

    Only trials of one environment and one version of an eval are ever set against each other.
    """
    tallies = {
        arm: {version: Tally.of(cell) for version, cell in grouped(members, _version).items()}
        for arm, members in grouped(trials, lambda t: Arm(t.suite, t.experiment, t.env_id, t.context)).items()
    }
    arms: dict[Arm, list[tuple[str, Pair | None]]] = {}
    for arm, after in tallies.items():
        if arm.context != baseline and (before := tallies.get(arm._replace(context=baseline))):
            arms[arm] = []
            for version in sorted({*before, *after}):
                pair = Pair(before.get(version, Tally(0, 0)), after.get(version, Tally(0, 0)))
                arms[arm].append((version[0], pair if pair.before.n and pair.after.n else None))
    return arms


def _version(trial: Counted) -> tuple[str, str, str]:
    return trial.eval, trial.task_hash or "", trial.grader_hash or ""


def lifts(trials: Iterable[Counted], baseline: str, bands: Bands = USUAL_BANDS) -> list[Lift]:
    arms = paired_arms(trials, baseline)
    return [
        _lift(arm, arms[arm], baseline, sum(other[:3] == arm[:3] for other in arms), bands)
        for arm in sorted(arms, key=str)
    ]


def _lift(arm: Arm, evals: Sequence[tuple[str, Pair | None]], baseline: str, comparisons: int, bands: Bands) -> Lift:
    pairs = [pair for _, pair in evals if pair]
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
            "verdict": verdict,
            "trials_needed": trials_to_narrow(pairs, room, comparisons) if can_settle else None,
        }
    return Lift(
        *arm,
        baseline=baseline,
        comparisons=comparisons,
        evals=len(pairs),
        unpaired=[name for name, pair in evals if not pair],
        helped=[name for name, pair in evals if pair and pair.change > 0],
        hurt=[name for name, pair in evals if pair and pair.change < 0],
        trials=sum(side.n for pair in pairs for side in pair),
        **figures,  # type: ignore[arg-type]
    )
