"""Checks the lift interval and the stopping rule on invented suites whose true lift is known.

    python benchmarks/simulate_lift.py [--runs N] [--seed N]

Baseline rates are drawn from Beta(0.3, 0.45), and the context's effect varies by eval on the logit scale. The exit
code is 1 if a figure misses its target.
"""

import argparse
import math
import random
import sys
from collections.abc import Sequence
from functools import cache
from statistics import fmean

from cohortlab.analysis.intervals import ALPHA
from cohortlab.analysis.lift import lifts
from cohortlab.analysis.stopping import StoppingRule
from cohortlab.results.records import Outcome, TrialRecord

LIFTS = (0.0, 0.05, 0.20, 0.40)
EVALS, CAP, DESIGN_LIFT = 20, 14, 0.10
Suite = Sequence[dict[str, float]]  # each eval's true pass rate, by context


def invent_suite(chance: random.Random, evals: int, lift: float, arms: int = 1) -> Suite:
    """Its mean lift is exactly `lift`. Even at 0, the context helps some evals and hurts others."""
    while True:
        cold = [min(0.999, max(0.001, chance.betavariate(0.3, 0.45))) for _ in range(evals)]
        if fmean(cold) + lift < 0.98:
            break
    logits = [math.log(rate / (1 - rate)) + chance.gauss(0, 1) for rate in cold]
    low, high = -30.0, 30.0
    for _ in range(30):
        shift = (low + high) / 2
        helped = [1 / (1 + math.exp(-logit - shift)) for logit in logits]
        low, high = (shift, high) if fmean(helped) - fmean(cold) < lift else (low, shift)
    return [{"cold": a, **{f"arm{arm}": b for arm in range(arms)}} for a, b in zip(cold, helped, strict=True)]


@cache
def record(number: int, context: str, rep: int, outcome: Outcome) -> TrialRecord:
    return TrialRecord(
        trial_id="", suite="s", eval=str(number), experiment="e", context=context, rep=rep, outcome=outcome
    )


def play_round(chance: random.Random, suite: Suite, rep: int, missing: float = 0) -> list[TrialRecord]:
    def outcome(rate: float) -> Outcome:
        return "infra_error" if chance.random() < missing else "pass" if chance.random() < rate else "fail"

    return [
        record(number, context, rep, outcome(rate))
        for number, rates in enumerate(suite)
        for context, rate in rates.items()
    ]


def play(chance: random.Random, suite: Suite, reps: int, missing: float = 0) -> list[TrialRecord]:
    return [trial for rep in range(1, reps + 1) for trial in play_round(chance, suite, rep, missing)]


def coverage(chance: random.Random, suites: Sequence[Suite], reps: int, missing: float) -> tuple[float, float]:
    """How often every arm's interval holds the true lift of the evals that it paired, and its mean half-width."""
    held, widths = [], []
    for suite in suites:
        hits = []
        for found in lifts(play(chance, suite, reps, missing), "cold"):
            if found.low is not None and found.high is not None:
                paired = [rates for number, rates in enumerate(suite) if str(number) not in found.unpaired]
                hits.append(found.low <= fmean(rates[found.context] - rates["cold"] for rates in paired) <= found.high)
                widths.append((found.high - found.low) / 2)
        held += [all(hits)] if hits else []
    return fmean(held), fmean(widths)


def sequential(chance: random.Random, suites: Sequence[Suite], missing: float = 0) -> tuple[float, float]:
    """How often the stopping rule finds a lift, and the mean number of trials that it takes."""
    found, used = [], []
    for suite in suites:
        rule, trials = StoppingRule(CAP, "cold", len(suite[0]) - 1), []
        for rep in range(1, CAP + 1):
            trials += play_round(chance, suite, rep, missing)
            if (decision := rule.after_round(rep, trials)).settled:
                break
        found.append(any(decision.above_zero.values()))
        used.append(len(trials))
    return fmean(found), fmean(used)


def fixed_design(chance: random.Random, suites: Sequence[Suite], power: float) -> tuple[int, float]:
    """The most reps whose power is no more than `power`, which favours the fixed design; and that power."""
    for reps in range(CAP, 0, -1):
        reached = fmean((lifts(play(chance, suite, reps), "cold")[0].low or 0) > 0 for suite in suites)
        if reached <= power:
            break
    return reps, reached


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000, help="for each scenario")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    chance, met = random.Random(args.seed), []

    @cache
    def suites(lift: float, evals: int = EVALS, arms: int = 1) -> list[Suite]:
        return [invent_suite(chance, evals, lift, arms) for _ in range(args.runs)]

    print("Coverage: the worst over true lifts of 0, 5, 20 and 40 points, and the mean half-width")
    for evals, arms, missing in ((EVALS, 1, 0.0), (EVALS, 1, 0.2), (4, 1, 0.2), (EVALS, 3, 0.2)):
        for reps in (1, 3, 10):
            shares, widths = zip(*(coverage(chance, suites(x, evals, arms), reps, missing) for x in LIFTS), strict=True)
            met.append(min(shares) >= 0.94)
            design = f"{evals} evals, {arms} beside the baseline, {missing:.0%} missing, {reps} reps"
            print(f"  {design}: {min(shares):.1%}, {100 * fmean(widths):.0f} points", flush=True)

    print(f"Stopping: {EVALS} evals, at most {CAP} rounds")
    for arms, missing in ((1, 0.0), (1, 0.2), (3, 0.0)):
        false, _ = sequential(chance, suites(0.0, EVALS, arms) * 10, missing)  # so rare an event needs more runs
        met.append(false <= ALPHA)
        print(f"  false positives, {arms} beside the baseline, {missing:.0%} missing: {false:.1%}", flush=True)
    power, _ = sequential(chance, suites(DESIGN_LIFT))
    reps, fixed_power = fixed_design(chance, suites(DESIGN_LIFT), power)
    fixed, used = 2 * EVALS * reps, [sequential(chance, suites(lift))[1] for lift in LIFTS]
    met.append(fmean(used) <= 0.6 * fixed)
    print(f"  power at 10 points: {power:.1%}; a fixed design of {fixed} trials has {fixed_power:.1%}")
    print(f"  mean trials at 0, 5, 20 and 40 points: {', '.join(f'{each:.0f}' for each in used)}")
    print(f"  saving: {1 - fmean(used) / fixed:.0%}")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
