"""When a run has seen enough, and what a plan can hope to see."""

import math
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from cohortlab.analysis.intervals import ALPHA, NORMAL, critical_value, difference
from cohortlab.analysis.lift import Arm, Lift, lifts, paired_arms
from cohortlab.results.records import TrialRecord

MAX_LOOKS = 50
POWER = 0.80
STEP = 0.2  # of the grid, in standard deviations of what one look adds
REACH = 30  # grid steps that one look can move the sum
MISSED = 0.10  # the share of real lifts, of the size that the plan can detect, that may be given up on


class Decision(NamedTuple):
    settled: bool  # every comparison is, so the run can stop
    sentence: str  # to print, whether settled or not; a line for each comparison
    above_zero: dict[Arm, bool]  # the settled comparisons, and which way each went


class StoppingRule:
    """Settles "lift > 0" in as few rounds as it can. A round is one rep of every cell.

    `rounds` is the cap. `comparisons` counts each context other than the baseline, once for each suite and experiment
    that runs it. The chance of calling any of them a lift when none is stays within 2.5%, however often it is asked.
    """

    def __init__(self, rounds: int, baseline: str, comparisons: int) -> None:
        self._rounds, self._baseline, self._comparisons = rounds, baseline, max(1, comparisons)
        looks = min(rounds, MAX_LOOKS)
        edges = boundaries(looks, ALPHA / self._comparisons, skip_first=1 < rounds == looks)
        self._ahead = {math.ceil(look * rounds / looks): edge for look, edge in enumerate(edges, 1)}
        self._settled: dict[Arm, tuple[bool, int]] = {}

    def after_round(self, number: int, trials: Iterable[TrialRecord]) -> Decision:
        """Ask once rounds 1 to `number` are whole, with all the run's trials so far. Later reps are ignored.

        Rounds that it was not asked about are caught up on, so a resumed run decides as an unbroken one would.
        """
        trials = list(trials)
        for look in [look for look in self._ahead if look <= number]:
            give_up, real = self._ahead.pop(look)
            for arm, evals in paired_arms((trial for trial in trials if trial.rep <= look), self._baseline).items():
                if arm not in self._settled and (pairs := [each.pair for each in evals if each.pair]):
                    found = difference(pairs)
                    if not give_up < (z := found.estimate / found.error) < real:
                        self._settled[arm] = (z >= real, look)
        arms = lifts((trial for trial in trials if trial.rep <= number), self._baseline)
        lines = [self._describe(lift, number) for lift in arms] or ["No context has run beside the baseline."]
        above_zero = {arm: real for arm, (real, _) in self._settled.items()}
        return Decision(len(above_zero) >= max(self._comparisons, len(arms)), "\n".join(lines), above_zero)

    def _describe(self, lift: Lift, number: int) -> str:
        """Only this rule's own test says that a context helps. Harm is what the lift's interval shows."""
        real, look = self._settled.get(Arm(lift.suite, lift.experiment, lift.env_id, lift.context), (False, None))
        if real:
            direction, finding = f"{lift.context} helps", "is above 0"
        elif lift.direction == "hurts":
            direction, finding = f"{lift.context} hurts", "is below 0"
        else:
            direction = f"the stopping rule leaves the direction of {lift.context} unclear"
            finding = f"is absent, or too small for {self._rounds} rounds to show" if look else "is not settled"
        when = f"; settled in round {look}" if look else f" after round {number}"
        subject = f"The lift of {lift.context} over {self._baseline}"
        return f"{lift.suite}, {lift.experiment}: {direction}. {subject} {finding}{when} of {self._rounds}."


def smallest_detectable_lift(evals: int, reps: int, arms: int) -> float | None:
    """The least lift, as a share, whose interval would clear 0 four times in five. `arms` includes the baseline.

    It assumes the noisiest evals, which pass half the time; steadier ones show less. None means that not even a lift
    of 100 points would show, or that there is nothing to compare.
    """
    if arms < 2 or evals < 1:
        return None
    trials = evals * reps
    for lift in (points / 100 for points in range(1, 101)):
        variance = (1 - lift**2) / 2 / trials
        estimated = variance + (lift**2 / trials if reps == 1 else 0) + 2 / trials**2
        if lift >= critical_value(arms - 1) * math.sqrt(estimated) + NORMAL.inv_cdf(POWER) * math.sqrt(variance):
            return lift
    return None


@cache
def boundaries(looks: int, alpha: float, skip_first: bool) -> list[tuple[float, float]]:
    """For each evenly spaced look, the z under which to give up and the z over which the lift is real.

    Both errors are spent, as Lan and DeMets do, by the square of the share of looks taken. The upper boundary does not
    count on giving up, so it still holds for an arm that runs on while another is unsettled.
    """
    upper = _upper_boundary(looks, alpha, skip_first)
    detectable = upper[-1] + NORMAL.inv_cdf(1 - MISSED)
    shortfalls = _upper_boundary(looks, MISSED, skip_first)
    lower = [detectable * math.sqrt(look / looks) - shortfalls[look - 1] for look in range(1, looks)]
    # At the cap, nothing is left to give up.
    return list(zip([*map(min, lower, upper, strict=False), -math.inf], upper, strict=True))


def _upper_boundary(looks: int, error: float, skip_first: bool) -> list[float]:
    """Follows the distribution of a driftless sum over the paths that have not yet crossed."""
    moves = {move: NORMAL.pdf(move * STEP) * STEP for move in range(-REACH, REACH + 1)}
    mass, spent, found = {0: 1.0}, 0.0, []
    for look in range(1, looks + 1):
        edge = math.inf
        if look > 1 or not skip_first:
            allowance = error * (look / looks) ** 2 - spent
            edge, spent = _edge(mass, allowance), spent + allowance
        found.append(edge / math.sqrt(look))
        moved: dict[int, float] = defaultdict(float)
        for point, weight in mass.items():
            for move, chance in moves.items():
                moved[point + move] += weight * chance
        kept = {point: weight * min(1, edge / STEP - point + 0.5) for point, weight in moved.items()}
        mass = {point: weight for point, weight in kept.items() if weight > 1e-12}
    return found


def _edge(mass: dict[int, float], allowance: float) -> float:
    """The value that the next look's sum exceeds with just this chance."""
    low, high = 0.0, max(mass) * STEP + 10
    for _ in range(30):
        middle = (low + high) / 2
        crossing = sum(weight * NORMAL.cdf(point * STEP - middle) for point, weight in mass.items())
        low, high = (middle, high) if crossing > allowance else (low, middle)
    return high
