"""Which run to show, and which to set it against."""

import re
from pathlib import Path

from cohortlab.errors import LabError
from cohortlab.files import read_text
from cohortlab.history.database import History, Row
from cohortlab.report.scorecard import why_unfinished

SQL = Path(__file__).parent / "sql"
WEEKLY_RUN = r"^(weekly-\d{8}-\d{6})-(pinned|latest)$"


def principal_runs(history: History) -> list[Row]:
    return history.rows(read_text(SQL / "principal.sql"), weekly=WEEKLY_RUN)


def newest(history: History, measured: bool = False) -> str:
    """With `measured`, the newest that measured a model, if any did."""
    runs = principal_runs(history)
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
    rows = history.rows(read_text(SQL / "earlier.sql"), run=run, weekly=WEEKLY_RUN)
    return rows[0]["run"] if rows else None


def job_of(run: str) -> str | None:
    """The weekly job whose pinned side this run is."""
    named = re.match(WEEKLY_RUN, run)
    return named[1] if named and named[2] == "pinned" else None
