"""All that a run's scorecard says, as data. `scorecard --json` prints it as it is."""

from collections.abc import Sequence
from pathlib import Path

from cohortlab.analysis.lift import USUAL_BANDS, Bands, lifts
from cohortlab.errors import LabError, did_you_mean
from cohortlab.history.database import History, Row, open_history
from cohortlab.history.groups import group_rows
from cohortlab.history.loading import read_run
from cohortlab.history.records import RunRecord
from cohortlab.lab.root import results_folder

ARM = ("suite", "experiment", "env_id", "context")
USE = ("skill_use", "mcp_use", "docs_use", "unconfirmed")
SATURATED_FROM = 3  # trials


def stored_run(root: Path, name: str | None) -> tuple[str, RunRecord]:
    """The named run, or the latest, and its name."""
    if name is None or not (results_folder(root) / name / "results.json").is_file():
        with open_history(root) as history:
            name = str(history.run(name)["run"])
    return name, read_run(results_folder(root) / name / "results.json")


def scorecard_of(
    history: History,
    root: Path,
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
    return {
        "run": run,
        "baseline": baseline,
        "bands": bands._asdict(),
        "total": history.rows("SELECT unnest(figures(t)) FROM trials AS t WHERE run = $run", run=name)[0],
        "cells": cells,
        "arms": sorted(arms, key=lambda arm: arm["context"] != baseline),
        "lift": [
            {**vars(lift), **use[lift.suite, lift.experiment, lift.env_id, lift.context]}
            for lift in lifts(stored_run(root, name)[1].trials, baseline, bands)
        ],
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
