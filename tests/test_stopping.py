import importlib.util
import random

import pytest

from cohortlab.analysis.lift import lifts
from cohortlab.analysis.stopping import StoppingRule, boundaries, smallest_detectable_lift
from cohortlab.results.records import TrialRecord
from labs import REPO
from records import cell, trial

spec = importlib.util.spec_from_file_location("simulation", REPO / "benchmarks/simulate_lift.py")
simulation = importlib.util.module_from_spec(spec)
spec.loader.exec_module(simulation)


def records(evals, reps, **passes):
    rows = [t for e in range(evals) for name, k in passes.items() for t in cell(k, reps, eval=f"e{e}", context=name)]
    return [TrialRecord(**row) for row in rows]


def test_the_boundaries_are_those_of_quadratic_spending():
    assert [high for _, high in boundaries(5, 0.025, False)] == pytest.approx([3.09, 2.71, 2.47, 2.28, 2.11], abs=0.01)


def test_a_run_stops_only_when_every_comparison_is_settled():
    trials, rule = records(5, 10, cold=0, skill=10, mcp=0), StoppingRule(10, "cold", 2)
    decisions = [rule.after_round(number, trials) for number in range(1, 11)]
    assert decisions[0].above_zero == {}
    assert not decisions[1].settled and "skill over cold is above 0; settled in round 2" in decisions[1].sentence
    assert decisions[4].settled and {arm.context: up for arm, up in decisions[4].above_zero.items()} == {
        "skill": True,
        "mcp": False,
    }
    assert StoppingRule(10, "cold", 2).after_round(5, trials) == decisions[4]


def test_errors_and_too_few_trials_settle_nothing():
    errors = [TrialRecord(**trial("infra_error", context=name, rep=1)) for name in ("cold", "skill")]
    assert not StoppingRule(3, "cold", 1).after_round(3, errors).settled
    assert not StoppingRule(2, "cold", 1).after_round(2, records(1, 2, cold=0, skill=2)).settled


def test_the_smallest_detectable_lift_is_detected_four_times_in_five():
    chance, lift = random.Random(1), smallest_detectable_lift(10, 5, 2)
    suite = [{"cold": 0.5 - lift / 2, "skill": 0.5 + lift / 2}] * 10
    found = [lifts(simulation.play(chance, suite, 5), "cold")[0].low > 0 for _ in range(500)]
    assert sum(found) / 500 == pytest.approx(0.8, abs=0.06)
    assert smallest_detectable_lift(1, 1, 2) is None and smallest_detectable_lift(10, 5, 4) > lift


@pytest.mark.parametrize("reps", [1, 3, 10])
def test_the_interval_covers_the_true_lift_with_trials_missing(reps):
    chance = random.Random(reps)
    suites = [simulation.invent_suite(chance, 20, lift) for lift in simulation.LIFTS for _ in range(200)]
    assert simulation.coverage(chance, suites, reps, missing=0.2)[0] >= 0.94


def test_stopping_early_keeps_false_positives_rare_and_saves_trials():
    chance = random.Random(1)
    none, large = ([simulation.invent_suite(chance, 20, lift) for _ in range(400)] for lift in (0, 0.4))
    assert simulation.sequential(chance, none)[0] <= 0.035  # 2.5%, and the noise of 400 runs
    found, used = simulation.sequential(chance, large)
    assert found > 0.99 and used < 120


@pytest.mark.parametrize(
    ("cold", "skill", "words"),
    [
        (0, 10, "skill helps. The lift of skill over cold is above 0"),
        (10, 0, "skill hurts. The lift of skill over cold is below 0"),
        (10, 10, "direction of skill unclear. The lift of skill over cold is absent"),
    ],
)
def test_the_decision_says_whether_a_context_helps_or_hurts(cold, skill, words):
    assert words in StoppingRule(10, "cold", 1).after_round(10, records(5, 10, cold=cold, skill=skill)).sentence
