"""How a run went, and why each trial that did not pass did not."""

import textwrap
from pathlib import Path

from cohortlab.history.database import History, Row, statement
from cohortlab.report.scorecard import REHEARSAL, progress_of


def outcomes(history: History, run: str) -> list[Row]:
    query = "SELECT outcome, reason, count(*) AS trials FROM trials WHERE run = $run GROUP BY ALL ORDER BY ALL"
    return history.rows(query, run=run)


def failures(history: History, run: str, results: Path) -> list[Row]:
    rows = history.rows(statement("failures"), run=run)
    for row in rows:
        transcript = results / run / str(row.pop("artifacts")) / "transcript.json"
        row["transcript"] = str(transcript) if transcript.is_file() else None
    return rows


def render_status(run: Row, counts: list[Row]) -> str:
    lines = [
        f"Run {run['run']}" + f", cohort {run['cohort']}" * bool(run["cohort"]) + f": {progress_of(run)}",
        *([REHEARSAL] if run["rehearsal"] else []),
    ]
    lines += [
        f"{row['trials']:>6,} {row['outcome']}" + (f" ({row['reason']})" if row["reason"] else "") for row in counts
    ]
    return "\n".join(lines)


def render_failure(row: Row) -> str:
    why = row["reason"] or (row["stopped_by"] and f"stopped by {row['stopped_by']}")
    lines = [row["detail"]] if row["detail"] else []
    for check in row["checks"] or ():
        detail = textwrap.indent(check["detail"] or "", "    ").lstrip()
        lines.append(f"{check['name']}{'' if check['required'] else ' (advisory)'}: {detail}")
    if row["started_at"]:
        lines.append(f"transcript: {row['transcript'] or 'not on this machine'}")
    heading = f"{row['suite']}/{row['eval']}, {row['experiment']}, {row['context']}, rep {row['rep']}: {row['outcome']}"
    return "\n".join([heading + (f" ({why})" if why else ""), textwrap.indent("\n".join(lines), "  ")])
