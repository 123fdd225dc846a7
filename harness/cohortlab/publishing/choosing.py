"""Which run to show, and which to set it against."""

import re
from pathlib import Path

from cohortlab.errors import LabError
from cohortlab.files import read_text
from cohortlab.history.database import History, Row

SQL = Path(__file__).parent / "sql"
WEEKLY_RUN = r"^(weekly-\d{8}-\d{6})-(pinned|latest)$"


def principal_runs(history: History) -> list[Row]:
    return history.rows(read_text(SQL / "principal.sql"), weekly=WEEKLY_RUN)


def newest_measured(history: History) -> str | None:
    return next((row["run"] for row in principal_runs(history) if row["graded"] and not row["scripted"]), None)


def newest(history: History) -> str:
    return str((principal_runs(history) or [history.run(None)])[0]["run"])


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
