"""The result files of supabase/evals, and their web export."""

import datetime
from collections.abc import Sequence
from typing import Any

from pydantic import Field

from cohortlab.files import digest
from cohortlab.history.importers.common import (
    Converted,
    Foreign,
    Imported,
    RowError,
    excerpt,
    signs_in,
    without_denial_of_skills,
)
from cohortlab.results.records import CheckResult, Outcome, TrialRecord

WITHOUT_SKILLS = "no_skills"  # not `cold`: these experiments still have the MCP server
FRONTMATTER = ("stage", "product", "topic", "interface")


class Display(Foreign):
    agent: str | None = None
    model_id: str | None = None
    reasoning_effort: str | None = None


class Check(Foreign):
    name: str
    passed: bool
    notes: str | None = None
    judge_notes: str | None = None


class Skills(Foreign):
    available: tuple[str, ...] = ()
    loaded: list[str] | None = None


class Page(Foreign):
    url: str


class DocsCall(Foreign):
    pages: tuple[Page, ...] = ()


class Docs(Foreign):
    calls: tuple[DocsCall, ...] = ()


class Tokens(Foreign):
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int | None = Field(default=None, alias="cacheReadInputTokens")
    cache_write_tokens: int | None = Field(default=None, alias="cacheWriteInputTokens")


class Row(Foreign):
    experiment: str
    eval: str
    passed: bool
    experiment_suite: str | None = None
    experiment_display: Display = Display()
    run: int = 1
    attempts: int | None = None
    checks: tuple[Check, ...] = ()
    skills: Skills | None = None
    docs: Docs | None = None
    usage: list[Tokens] | None = None
    step_count: int | None = None
    agent_run_duration_ms: float | None = None
    agent_run_started_at: datetime.datetime | None = None
    cli_version: str | None = None
    stage: str | None = None
    product: str | list[str] | None = None
    topic: str | list[str] | None = None
    interface: str | None = None
    tool_calls: Any = Field(default=None, exclude=True)  # each with its time; the web export drops them


def recognises(row: dict[str, Any]) -> bool:
    return "experiment" in row and "eval" in row


def convert(rows: Sequence[Row], source: str) -> Converted:
    whole = digest(sorted(row.model_dump_json() for row in rows))
    imported = [_imported(row, whole) for row in rows]
    notes = []
    if retried := [row for row in rows if (row.attempts or 1) > 1]:
        most = max(row.attempts or 1 for row in retried)
        first = sum(each.trial.outcome == "pass" and (each.trial.attempts or 1) == 1 for each in imported)
        notes.append(
            f"These rates are best-of-{'two' if most == 2 else most}: {len(retried)} of {len(rows)} trials took "
            f"another attempt after failing. {first} passed at the first."
        )
    contexts = {each.trial.context for each in imported}
    return Converted(imported, notes, WITHOUT_SKILLS if WITHOUT_SKILLS in contexts else "cold")


def _imported(row: Row, whole: str) -> Imported:
    checks = [
        CheckResult(
            name=check.name,
            kind="judged" if check.judge_notes else "functional",
            passed=check.passed,
            detail=None if check.passed else excerpt(check.notes or check.judge_notes),
        )
        for check in row.checks
    ]
    stored: Outcome = "pass" if row.passed else "fail"
    tags = {key: [value] if isinstance(value, str) else value for key in FRONTMATTER if (value := getattr(row, key))}
    counts = {key: [getattr(each, key) for each in row.usage or ()] for key in Tokens.model_fields}
    started, effort = row.agent_run_started_at, row.experiment_display.reasoning_effort
    # Without any time, equal rows of two files may be two trials, so only the same file is the same trials.
    occasion = started or row.tool_calls or [whole, row.model_dump()]
    trial = TrialRecord.model_validate(
        {
            "trial_id": digest("supabase", row.experiment, row.eval, row.run, occasion),
            "suite": "supabase",
            "eval": row.eval,
            "category": row.stage,
            "frontmatter": tags | ({"cli_version": [row.cli_version]} if row.cli_version else {}),
            "experiment": without_denial_of_skills(row.experiment),
            "agent": row.experiment_display.agent,
            "model": row.experiment_display.model_id,
            "settings": {"reasoning_effort": effort} if effort else {},
            "context": _context(row),
            "rep": row.run,
            "attempts": row.attempts,
            "outcome": stored if all(check.passed for check in checks) else "fail",
            "checks": checks,
            "score": sum(check.passed for check in row.checks) / len(checks) if checks else None,
            "started_at": started and started.replace(tzinfo=started.tzinfo or datetime.UTC),
            "duration_s": None if row.agent_run_duration_ms is None else row.agent_run_duration_ms / 1000,
            "turns": row.step_count,
            "skills_loaded": row.skills and row.skills.loaded,
            "docs_read": row.docs and sorted({page.url for call in row.docs.calls for page in call.pages}),
            **{key: sum(values) for key, values in counts.items() if values and None not in values},
        }
    )
    return Imported(trial, stored)


def _context(row: Row) -> str:
    denying = [name for name in (row.experiment, row.experiment_suite or "") if ("skill", False) in signs_in(name)]
    if denying and row.skills and row.skills.available:
        raise RowError(row, f"'{denying[0]}' says that it had no skills, but skills.available lists some. Mend one.")
    return WITHOUT_SKILLS if denying or (row.skills and not row.skills.available) else "skill"
