"""Which run to show, and which to set it against."""

from cohortlab.errors import LabError
from cohortlab.history.database import History, Row, statement
from cohortlab.text import count


def newest(history: History, measured: bool = False) -> str:
    """With `measured`, the newest that measured a model, if any did."""
    runs = history.rows(statement("principal"))
    if not (runs := [row for row in runs if measured and row["graded"] and not row["scripted"]] or runs):
        return str(history.run(None)["run"])
    history.refuse_damage_since(runs[0]["worked_at"])
    return str(runs[0]["run"])


def newest_finished(history: History, measured: bool) -> str:
    """What goes out to others when no run is named. An unfinished run goes only when it is asked for."""
    run = history.run(newest(history, measured))
    if not run["finished"]:
        fix = "Finish it" if run["kind"] == "run" else "Regrade a finished run"
        raise LabError(
            f"The latest run, {run['run']}, is unfinished: {why_unfinished(run)}. {fix}, or name a run with --run. "
            "If you name this one, it is marked as unfinished."
        )
    return str(run["run"])


def refuse_a_replay(history: History, run: str) -> None:
    if history.rows("FROM stored.origins WHERE run = $run AND replayed", run=run):
        raise LabError(f"The run {run} replays old work on another environment. Name another with --run.")


def earlier_run(history: History, run: str) -> str | None:
    rows = history.rows(statement("earlier"), run=run)
    return rows[0]["run"] if rows else None


def job_of(history: History, run: str) -> str | None:
    """The weekly job whose pinned side this run is."""
    rows = history.rows("FROM stored.runs WHERE run = $run AND kind = 'run' AND side = 'pinned'", run=run)
    return rows[0]["part_of"] if rows else None


def twin_of(history: History, run: str) -> str | None:
    """The run on the newest releases that the same weekly job made. A damaged one is not passed over."""
    job, query = job_of(history, run), "FROM runs WHERE part_of = $job AND kind = 'run' AND side = 'latest'"
    twins = [row["run"] for row in (history.rows(query, job=job) if job else ()) if not row["copy_of"]]
    twins += [history.run(name)["run"] for name in history.damaged if name == f"{job}-latest"]
    return next(iter(twins), None)


def why_unfinished(run: Row) -> str:
    if not run["finished_at"]:
        return "it is still running, or was killed"
    if run["missing"]:
        stopped = "it stopped early" if run["kind"] == "run" else "the run that it graded was unfinished"
        return f"it has no record of {count(run['missing'], 'planned trial')}, so {stopped}, or results.json lost them"
    if run["unrun"]:
        return f"{count(run['unrun'], 'trial')} did not run"
    return "the run that it graded is unfinished"
