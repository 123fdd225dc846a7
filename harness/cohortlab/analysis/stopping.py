"""When a run has seen enough, and what a plan can hope to see."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from cohortlab.analysis.boundaries import boundaries
from cohortlab.analysis.intervals import ALPHA, NORMAL, critical_value, difference
from cohortlab.analysis.lift import Arm, paired_arms
from cohortlab.history.records import TrialRecord

MAX_LOOKS = 50
POWER = 0.80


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
                if arm not in self._settled and (pairs := [pair for _, pair in evals if pair]):
                    found = difference(pairs)
                    if not give_up < (z := found.estimate / found.error) < real:
                        self._settled[arm] = (z >= real, look)
        arms = sorted(paired_arms(trials, self._baseline), key=str)
        lines = [self._describe(arm, number) for arm in arms] or ["No context has run beside the baseline."]
        above_zero = {arm: real for arm, (real, _) in self._settled.items()}
        return Decision(len(above_zero) >= max(self._comparisons, len(arms)), "\n".join(lines), above_zero)

    def _describe(self, arm: Arm, number: int) -> str:
        subject = f"{arm.suite}, {arm.experiment}: the lift of {arm.context} over {self._baseline}"
        if arm not in self._settled:
            return f"{subject} is not settled after round {number} of {self._rounds}."
        real, look = self._settled[arm]
        finding = "is above 0" if real else f"is absent, or too small for {self._rounds} rounds to show"
        return f"{subject} {finding}; settled in round {look} of {self._rounds}."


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
