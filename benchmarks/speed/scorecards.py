"""A scorecard over 100,000 trials in 500 runs, just after one more run has arrived."""

import sys

from aged_lab import AgedLab
from timing import COHORTLAB, medians

from measuring import once

RUNS, EVALS = 500, 20
AFRESH = """import duckdb; duckdb.sql('''
    SELECT t.eval, t.context, avg((t.outcome = 'pass')::INT), sum(t.cost_usd), median(t.turns)
    FROM (SELECT unnest(trials) AS t FROM read_json('results/*/results.json')) GROUP BY ALL''').fetchall()"""


def measure(engine, folder):
    lab = AgedLab(folder, EVALS)
    for _ in range(RUNS):
        lab.add_run(EVALS)
    seconds, memory = once([COHORTLAB, "status"], lab.root)
    yield "first load of 100,000 trials", f"{seconds:.1f} s, {memory} MB"

    def after_one_more(*args):
        lab.add_run(EVALS)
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
