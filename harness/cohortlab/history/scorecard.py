"""All that a run's scorecard says, as data. `scorecard --json` prints it as it is."""

from collections.abc import Sequence

from cohortlab.analysis.intervals import Result
from cohortlab.analysis.lift import USUAL_BANDS, Bands, lifts
from cohortlab.errors import LabError, did_you_mean
from cohortlab.history.database import History, Row, statement
from cohortlab.history.groups import group_rows

ARM = ("suite", "experiment", "env_id", "context")
USE = ("skill_use", "mcp_use", "docs_use", "unconfirmed")
SATURATED_FROM = 3  # trials


def scorecard_of(
    history: History,
    name: str | None,
    baseline: str | None = None,
    bands: Bands = USUAL_BANDS,
    k: int | None = None,
) -> Row:
    run = history.run(name)
    name = str(run["run"])
    order = "suite, experiment, env_id, eval, context != $baseline, context, task_hash, grader_hash"
    cells = history.rows(
        f"FROM scorecard WHERE run = $run ORDER BY {order}", run=name, baseline=baseline or run["baseline"]
    )
    contexts = {cell["context"] for cell in cells}
    if baseline and baseline not in (*contexts, run["baseline"]):
        raise LabError(f"--baseline: the run {name} has no context '{baseline}'. {did_you_mean(baseline, contexts)}")
    baseline = baseline or str(run["baseline"])
    arms = [{**row.pop("group"), **row} for row in group_rows(history, [name], ARM, k)]
    use = {tuple(arm[key] for key in ARM): {key: arm[key] for key in USE} for arm in arms}
    results = history.connection.execute(f"SELECT {', '.join(Result._fields)} FROM trials WHERE run = ?", [name])
    found = lifts(map(Result._make, results.fetchall()), baseline, bands)
    return {
        "run": run,
        "baseline": baseline,
        "bands": bands._asdict(),
        "total": history.rows(statement("total"), run=name, scripted=run["rehearsal"])[0]["total"],
        "cells": cells,
        "arms": sorted(arms, key=lambda arm: arm["context"] != baseline),
        "lift": [{**vars(lift), **use[lift.suite, lift.experiment, lift.env_id, lift.context]} for lift in found],
        "saturated": _saturated(cells),
        "invented": history.rows(
            "SELECT api, count(*) AS trials FROM (SELECT unnest(invented) AS api FROM trials WHERE run = $run) "
            "GROUP BY api ORDER BY trials DESC, api",
            run=name,
        ),
    }


def _saturated(cells: Sequence[Row]) -> list[str]:
    """The evals that every trial passed, in every experiment and context."""
    totals: dict[str, tuple[int, int]] = {}
    for cell in cells:
        passes, n = totals.get(key := f"{cell['suite']}/{cell['eval']}", (0, 0))
        totals[key] = passes + cell["passes"], n + cell["n"]
    return sorted(key for key, (passes, n) in totals.items() if passes == n >= SATURATED_FROM)
