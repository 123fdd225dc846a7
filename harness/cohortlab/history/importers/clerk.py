"""The score files of clerk-evals."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import AwareDatetime, Field

from cohortlab.files import digest
from cohortlab.history.importers.common import Converted, Foreign, Imported, RowError, signs_in
from cohortlab.results.records import TrialRecord

PARTS = ("skill", "mcp")  # in the order in which a context's name has them
COMPARISON = re.compile(r"(?i)(?<![a-z])(vs|versus|with[\W_]*(and|or)?[\W_]*without)(?![a-z])")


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
    imported, former_reps = [], Counter[tuple[str, str, str]]()
    for row in rows:
        for context, score in _scores(row, source):
            name = row.eval or f"{row.framework}/{row.category}"
            reps[cell := (row.experiment or row.model, context, name)] += 1
            former_reps[former := (cell[0], _by_words_alone(row, source) or context, name)] += 1
            passed = score == 1 if row.passed is None else row.passed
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
                outcome="unverified" if row.is_mean else "pass" if passed else "fail",
                score=score,
                started_at=row.updated_at,
                **({} if row.is_mean else _usage(row)),
            )
            former_id = digest("clerk", former, score, row.updated_at or [whole, former_reps[former]])
            imported.append(Imported(trial, former_id=former_id))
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
    """By context."""
    if row.is_mean:
        means = {"cold": row.value, "mcp": row.mcp_score, "skill": row.skills_score}
        yield from ((context, score) for context, score in means.items() if score is not None)
    elif row.value is not None:
        yield row.context or _context(row, source), row.value


def _context(row: Row, source: str) -> str:
    """A row's mode shows only in its label, its run's id, or the file's name. Those that say anything must agree."""
    places = {"the label": row.label or "", "the run id": row.run_id or "", "the file's name": source}
    signs = {place: signs_in(text) for place, text in places.items()}
    if re.search(r"(?i)\b(baseline|cold)\b", places["the label"]) and not signs["the label"]:
        signs["the label"] = {(part, False) for part in PARTS}
    # Such as `mcp-vs-skills.json`, which says nothing of any one row.
    comparing = {place for place, text in places.items() if COMPARISON.search(text) or _contradict(signs[place])}
    telling = [found for place, found in signs.items() if found and place not in comparing]
    modes = {"_".join(part for part in PARTS if (part, True) in found) for found in telling} - {""}
    if len(modes) > 1 or _contradict(set().union(*telling)) or (any(signs.values()) and not telling):
        said = " and ".join(f"{place} '{places[place]}'" for place in places if signs[place])
        raise RowError(
            row,
            f"cannot tell from {said} whether it had skills or MCP. "
            'Make them agree, or give the row a "context": cold, skill, mcp or skill_mcp.',
        )
    return min(modes, default="cold")


def _contradict(signs: set[tuple[str, bool]]) -> bool:
    return any((part, not present) in signs for part, present in signs)


def _by_words_alone(row: Row, source: str) -> str | None:
    """The context that is in the ids of stored imports which took any mention of a mode for its use."""
    if row.is_mean or row.context:
        return None
    words = set(re.findall(r"[a-z]+", f"{row.label} {row.run_id} {source}".lower()))
    return "_".join(part for part in PARTS if part in words or (part == "skill" and "skills" in words)) or "cold"
