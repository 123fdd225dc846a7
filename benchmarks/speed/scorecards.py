"""A scorecard over 100,000 trials in 500 runs, just after one more run has arrived."""

import itertools
import random
import sys

from timing import COHORTLAB, medians, once

from labs import TestLab
from records import trial, write_run

RUNS, EVALS, REPS = 500, 20, 5
AFRESH = """import duckdb; duckdb.sql('''
    SELECT t.eval, t.context, avg((t.outcome = 'pass')::INT), sum(t.cost_usd), median(t.turns)
    FROM (SELECT unnest(trials) AS t FROM read_json('results/*/results.json')) GROUP BY ALL''').fetchall()"""


def add_run(lab, number):
    chance, trials = random.Random(number), []
    for name, context, rep in itertools.product(range(EVALS), ("cold", "skill"), range(REPS)):
        passed = chance.random() < 0.6
        detail = None if passed else f"expected {chance.random()}, got {chance.random()}"
        checks = [
            {"name": f"check_{each}", "kind": "functional", "passed": passed, "detail": detail} for each in range(4)
        ]
        figures = {
            "cost_usd": chance.random(),
            "turns": chance.randrange(30),
            "functional_pass": passed,
            "checks": checks,
        }
        trials.append(trial("pass" if passed else "fail", eval=f"eval_{name}", context=context, rep=rep + 1, **figures))
    write_run(lab, f"run-{number:04}", trials)


def measure(engine, folder):
    lab, numbers = TestLab.empty(folder), itertools.count()
    for _ in range(RUNS):
        add_run(lab, next(numbers))
    seconds, memory = once([COHORTLAB, "status"], lab.root)
    yield "first load of 100,000 trials", f"{seconds:.1f} s, {memory} MB"

    def after_one_more(*args):
        add_run(lab, next(numbers))
        return once([COHORTLAB, *args], lab.root)[0]

    times = medians(
        3,
        latest=lambda: after_one_more("scorecard"),
        everything=lambda: after_one_more("scorecard", "--all", "--by", "eval,context"),
        afresh=lambda: once([sys.executable, "-c", AFRESH], lab.root)[0],
        status=lambda: once([COHORTLAB, "status"], lab.root)[0],
    )
    for name, what in (("latest", "scorecard of the new run"), ("everything", "scorecard over all runs")):
        yield (
            what,
            f"{times[name]:.2f} s; DuckDB afresh {times['afresh']:.2f} s: {times['afresh'] / times[name]:.1f}x as fast",
        )
    yield "status, with nothing new", f"{times['status']:.2f} s"
