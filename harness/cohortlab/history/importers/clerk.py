"""The score files of clerk-evals."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import AwareDatetime, Field

from cohortlab.files import digest
from cohortlab.history.importers.common import Converted, Foreign, Imported
from cohortlab.history.records import TrialRecord


class Tokens(Foreign):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class Row(Foreign):
    model: str
    framework: str
    category: str
    value: float | None = Field(ge=0, le=1)
    label: str | None = None
    updated_at: AwareDatetime | None = None
    tokens: Tokens = Tokens()
    cost_usd: float | None = None
    duration_ms: float | None = None
    eval_key: str | None = None
    evaluation_path: str | None = None
    run_id: str | None = None
    provider: str | None = None  # this and the rest are in llm-scores.json alone
    mcp_score: float | None = None
    skills_score: float | None = None
    rehearsal: bool = False  # this and the rest are in what `cohortlab export` writes
    context: str | None = None
    passed: bool | None = None
    suite: str = "clerk"
    experiment: str | None = None

    @property
    def is_mean(self) -> bool:
        return self.provider is not None or self.mcp_score is not None or self.skills_score is not None

    @property
    def eval(self) -> str | None:
        name = self.eval_key or self.evaluation_path
        return name and re.sub(r"^(.*/)?evals/", "", name)


def recognises(row: dict[str, Any]) -> bool:
    return "framework" in row and "value" in row


def convert(rows: Sequence[Row], source: str) -> Converted:
    whole, reps = digest(sorted(row.model_dump_json() for row in rows)), Counter[tuple[str, str, str]]()
    imported = []
    for row in rows:
        for context, score in _scores(row, source):
            name = row.eval or f"{row.framework}/{row.category}"
            reps[cell := (row.experiment or row.model, context, name)] += 1
            trial = TrialRecord(
                trial_id=digest("clerk", cell, score, row.updated_at or [whole, reps[cell]]),
                suite=row.suite,
                eval=name,
                category=row.category,
                frontmatter={"framework": [row.framework]},
                experiment=row.experiment or row.model,
                rehearsal=row.rehearsal,
                model=row.model,
                context=context,
                rep=reps[cell],
                outcome="unverified"
                if row.is_mean
                else "pass"
                if (score == 1 if row.passed is None else row.passed)
                else "fail",
                score=score,
                started_at=row.updated_at,
                **({} if row.is_mean else _usage(row)),
            )
            imported.append(Imported(trial))
    notes = []
    if any(row.experiment is None for row in rows):
        notes.append(
            "The source ran no code. A trial passes if all its text and judged checks did, so at a score of 1."
        )
    if any(row.is_mean for row in rows):
        notes.append("Rows that are means over a category keep their score, and are unverified: a mean is no pass.")
    if any(not row.eval and not row.is_mean for row in rows):
        notes.append("Rows that name no eval are filed under their framework and category, as if reps of one eval.")
    return Converted(imported, notes)


def _usage(row: Row) -> dict[str, Any]:
    return {
        "cost_usd": row.cost_usd,
        "duration_s": None if row.duration_ms is None else row.duration_ms / 1000,
        "input_tokens": row.tokens.prompt_tokens or None,
        "output_tokens": row.tokens.completion_tokens or None,
    }


def _scores(row: Row, source: str) -> Iterator[tuple[str, float]]:
    """By context. A row's mode shows only in its label, its run's id, or the file's name."""
    if row.is_mean:
        means = {"cold": row.value, "mcp": row.mcp_score, "skill": row.skills_score}
        yield from ((context, score) for context, score in means.items() if score is not None)
    elif row.value is not None:
        words = set(re.findall(r"[a-z]+", f"{row.label} {row.run_id} {source}".lower()))
        given = [name for name, signs in (("skill", {"skill", "skills"}), ("mcp", {"mcp"})) if words & signs]
        yield row.context or "_".join(given) or "cold", row.value
