"""The report's page. Its figures are the scorecard's, already worded: the page's script only picks among them."""

import base64
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from markupsafe import Markup

from cohortlab.analysis.lift import grouped
from cohortlab.files import read_text
from cohortlab.history.database import History, Row
from cohortlab.history.scorecard import declared_packages
from cohortlab.reporting.audit import AuditStatus
from cohortlab.reporting.documents import render
from cohortlab.reporting.groups import irregular_runs, not_counted
from cohortlab.reporting.summary import Summary
from cohortlab.reporting.viewer.trend import trends
from cohortlab.results.audits import AuditRecord
from cohortlab.results.records import TrialRecord
from cohortlab.results.run_folder import RunFolder
from cohortlab.text import money, percent

TEMPLATES = Path(__file__).parent / "templates"
SCRIPTS = ("dom.js", "grid.js", "trial.js", "router.js")
CELL = ("suite", "eval", "experiment", "agent", "model", "cohort", "env_id", "task_hash", "grader_hash", "context")
ROW = (*CELL[:6], "grader_hash")
Details = Literal["none", "embedded", "served"]


def render_page(history: History, summary: Summary, details: Details, runs: Sequence[str] = ()) -> str:
    """`runs` are the others that the server can show."""
    shown = [summary, *filter(None, [summary.twin])]
    rows = [row for each in shown for row in _grid(each)]
    rows.sort(key=lambda row: (row["suite"], row["eval"], row["experiment"]))
    audits = {key: AuditRecord.load(history.root, key) for key in {f"{row['suite']}/{row['eval']}" for row in rows}}
    for row in rows:
        row["audit"] = _audit(audits[f"{row['suite']}/{row['eval']}"], row.pop("grader_hash"))
    contexts = list(dict.fromkeys(context for each in shown for context in each.contexts))
    script = "\n".join(read_text(TEMPLATES / name) for name in SCRIPTS)
    lines = trends(history, {row["suite"] for row in rows}, declared_packages(history.root))
    return render(
        TEMPLATES / "page.html",
        summary=summary,
        runs=runs,
        trends=lines,
        irregular=irregular_runs(history),
        colours=list(dict.fromkeys([*contexts, *(context for trend in lines for context in trend.contexts)])),
        data={"rows": rows, "contexts": contexts, "baseline": summary.card.baseline, "details": details},
        embedded=_details(history.root, shown) if details == "embedded" else {},
        style=Markup(read_text(TEMPLATES / "style.css")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _audit(record: AuditRecord | None, grader_hash: str | None) -> str:
    """Here an audit is stale if it is of another grader than the one that graded the row."""
    return f"Audit: {AuditStatus.of(record, stale=record.grader_hash != grader_hash)}" if record else "Not audited"


def _details(root: Path, shown: Sequence[Summary]) -> dict[str, Row]:
    from cohortlab.reporting.viewer.details import details_of

    return {
        f"{each.name}/{trial.trial_id}": details_of(RunFolder(root, each.name), trial)
        for each in shown
        for trial in each.record.trials
    }


def _grid(summary: Summary) -> list[Row]:
    """A row for each version of an eval in each experiment, with a cell for each context."""
    exact = (*CELL, "agent_version", "rehearsal", "proven")
    trials = grouped(summary.record.trials, lambda trial: tuple(getattr(trial, key) for key in exact))
    rows: list[Row] = []
    for cells in grouped(summary.card.cells, lambda cell: tuple(cell[key] for key in CELL[:-1])).values():
        for cell in cells:
            own = sorted(trials[tuple(cell[key] for key in exact)], key=lambda trial: trial.rep)
            if cell is cells[0] or cell["context"] in rows[-1]["cells"]:
                tags = own[0].frontmatter | ({"category": [own[0].category]} if own[0].category else {})
                rows.append({"run": summary.name, **{key: cell[key] for key in ROW}, "tags": tags, "cells": {}})
            rows[-1]["cells"][cell["context"]] = _cell(cell) | {"trials": list(map(_trial, own))}
    return rows


def _cell(cell: Row) -> Row:
    figures = {key: cell[key] for key in ("n", "passes", "rehearsal")} | {"uncounted": not_counted(cell)}
    return figures | {key: percent(cell[f"pass_{key}"]) for key in ("rate", "low", "high") if cell["n"]}


def _trial(trial: TrialRecord) -> Row:
    """Nothing that an agent wrote at length, and no check's output."""
    fields = {
        "id": trial.trial_id,
        "rep": trial.rep,
        "outcome": trial.outcome,
        "reason": trial.reason,
        "stopped_by": trial.stopped_by,
        "cost": None if trial.cost_usd is None else "~" * bool(trial.cost_estimated) + money(trial.cost_usd),
        "turns": trial.turns,
        "seconds": None if trial.duration_s is None else round(trial.duration_s),
        "skills": trial.skills_loaded,
        "by_name": trial.listed_by_name or None,
        "mcp": trial.mcp_tools_called,
        "invented": trial.invented or None,
        "checks": [(check.name, check.passed, check.kind, check.required) for check in trial.checks],
    }
    return {key: value for key, value in fields.items() if value is not None}
