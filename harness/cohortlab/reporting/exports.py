"""Runs in other systems' formats: the score files of Clerk's LLM leaderboard, or an exporter of the lab's own.

docs/export.md describes their fields.
"""

import datetime
import json
import pkgutil
import re
import traceback
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from cohortlab.analysis.intervals import Pair, Tally, difference
from cohortlab.analysis.lift import grouped
from cohortlab.errors import LabError, did_you_mean
from cohortlab.files import digest
from cohortlab.results.records import RunRecord, TrialRecord

Runs = Mapping[str, RunRecord]
Row = dict[str, Any]
MODES = {"mcp": "MCP", "skill": "Skills", "skill_mcp": "Skills + MCP"}
# For each context that is merged: the start of its fields' names, and the name of its difference from the baseline.
MERGED = {"mcp": ("mcp", "improvement"), "skill": ("skills", "skillsImprovement")}
MAKERS = {"anthropic": r"claude", "openai": r"gpt|o\d", "google": r"gemini", "vercel": r"v0-"}


class Scored(NamedTuple):
    run: str
    trial: TrialRecord
    value: float
    unfinished: bool  # its run is


def agent_scores(runs: Runs) -> list[Row]:
    return [_trial_row(each) for each in _scored(runs) if not _is_bare_model(each.trial)]


def merged_scores(runs: Runs) -> list[Row]:
    groups: dict[str, list[Scored]] = defaultdict(list)
    for each in _scored(runs):
        if each.trial.context in ("cold", *MERGED):
            groups[digest(_subject(each.trial))].append(each)
    return [_merged_row(members) for members in groups.values()]


def left_out(runs: Runs) -> Counter[str]:
    """How many trials are in none of these files, by the cause."""
    causes = Counter[str]()
    for trial in (trial for run in runs.values() for trial in run.trials):
        if not trial.is_graded:
            causes[trial.outcome] += 1
        elif trial.score is None:
            causes["without a score"] += 1
        elif _is_bare_model(trial) and trial.context not in ("cold", *MERGED):
            causes[f"in the context {trial.context}"] += 1
    return causes


def _scored(runs: Runs) -> list[Scored]:
    found = [
        Scored(name, trial, trial.score, not run.finished_at and run.kind != "import")
        for name, run in runs.items()
        for trial in run.trials
        if trial.is_graded and trial.score is not None
    ]
    return sorted(
        found, key=lambda each: (each.trial.experiment, each.trial.eval_key, each.trial.context, each.trial.rep)
    )


def _is_bare_model(trial: TrialRecord) -> bool:
    """It answered once, with no way to run anything. An import may name no agent."""
    return trial.agent in ("api", None) and "tools" not in trial.settings


def model_scores(runs: Runs, context: str) -> list[Row]:
    return [_trial_row(each) for each in _scored(runs) if _is_bare_model(each.trial) and each.trial.context == context]


def _subject(trial: TrialRecord, mode: str | None = None, unfinished: bool = False) -> Row:
    """Who was measured, on what. A leaderboard goes by `model`, so an agent's is never that of its bare model."""
    names = [trial.model] if _is_bare_model(trial) else [trial.agent, trial.model]
    notes = [mode, "rehearsal" if trial.rehearsal else None, "unfinished" if unfinished else None]
    return {
        "model": "+".join(filter(None, names)) or trial.experiment,
        "label": trial.experiment + "".join(f" ({note})" for note in notes if note),
        "framework": ", ".join(trial.frontmatter.get("framework", ())) or trial.suite,
        "category": trial.category or trial.suite,
        "suite": trial.suite,
        "experiment": trial.experiment,
        "rehearsal": trial.rehearsal,
    }


def _trial_row(scored: Scored) -> Row:
    run, trial, value, unfinished = scored
    tokens = None
    if trial.input_tokens is not None and trial.output_tokens is not None:
        total = trial.input_tokens + trial.output_tokens
        tokens = {"promptTokens": trial.input_tokens, "completionTokens": trial.output_tokens, "totalTokens": total}
    row = {
        **_subject(trial, None if trial.context == "cold" else MODES.get(trial.context, trial.context), unfinished),
        "value": value,
        "updatedAt": _latest([trial]),
        "tokens": tokens,
        "costUsd": trial.cost_usd,
        "durationMs": None if trial.duration_s is None else round(1000 * trial.duration_s),
        "evaluationPath": f"evals/{trial.eval_key}",
        "evalKey": trial.eval,
        "runId": run,
        "context": trial.context,
        "passed": trial.outcome == "pass",
    }
    return {name: field for name, field in row.items() if field is not None}


def _merged_row(members: Sequence[Scored]) -> Row:
    first = members[0].trial
    arms = {name: [each for each in members if each.trial.context == name] for name in ("cold", *MERGED)}
    cells = {name: grouped(arm, _version) for name, arm in arms.items()}
    baseline = _means(cells["cold"])
    row = {
        **_subject(first, unfinished=any(each.unfinished for each in members)),
        "provider": next((name for name, start in MAKERS.items() if re.match(start, first.model or "")), "other"),
        "value": fmean(baseline.values()) if baseline else None,
        "updatedAt": _latest(each.trial for each in members),
        "evalsRun": len(baseline),
        "toolsUsed": sorted({tool for each in arms["mcp"] for tool in each.trial.mcp_tools_called or ()}),
    }
    provenance = {"baseRunIds": sorted({each.run for each in arms["cold"]})}
    for context, (prefix, improvement) in MERGED.items():
        provenance[f"{prefix}RunIds"] = sorted({each.run for each in arms[context]})
        means = _means(cells[context])
        if means and not baseline:
            row[f"{prefix}Score"] = fmean(means.values())
        elif means:
            paired = [means[version] for version in baseline if version in means]
            row[f"{prefix}Coverage"] = f"{len(paired)}/{len(baseline)}"
            if len(paired) == len(baseline):
                row[f"{prefix}Score"] = fmean(paired)
                row[improvement] = row[f"{prefix}Score"] - row["value"]
                sides = ((cells["cold"][version], cells[context][version]) for version in baseline)
                pairs = [Pair(*(Tally.of(each.trial for each in cell) for cell in both)) for both in sides]
                row[f"{prefix}Direction"] = difference(pairs, sum(bool(arms[name]) for name in MERGED)).direction
    return {**row, "provenance": {**provenance, "evalKeys": sorted({each.trial.eval for each in members})}}


def _version(scored: Scored) -> str:
    """Its eval, as far as all but the context was the same."""
    trial = scored.trial
    fixed = (trial.task_hash, trial.grader_hash, trial.env_id, trial.experiment_hash, trial.judge_model)
    return digest(trial.eval, fixed, trial.limits)


def _means(cells: Mapping[str, Sequence[Scored]]) -> dict[str, float]:
    """Each eval then counts once, whatever its reps."""
    return {version: fmean(each.value for each in cell) for version, cell in cells.items()}


def _latest(trials: Iterable[TrialRecord]) -> str | None:
    time = max((trial.started_at for trial in trials if trial.started_at), default=None)
    return time.astimezone(datetime.UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z") if time else None


Exporter = Callable[[Runs], object]  # from runs by name to a text, or to a value for JSON
BUILT_IN: dict[str, Exporter] = {
    "scores": partial(model_scores, context="cold"),
    "scores-mcp": partial(model_scores, context="mcp"),
    "scores-skills": partial(model_scores, context="skill"),
    "agent-scores": agent_scores,
    "llm-scores": merged_scores,
}


def render(name: str, runs: Mapping[str, RunRecord]) -> str:
    """In a built-in format, or by `module:function`."""
    if name in BUILT_IN:
        return _text(BUILT_IN[name](runs))
    if ":" not in name:
        raise LabError(f"No format '{name}'. {did_you_mean(name, BUILT_IN)} Name your own as module:function.")
    try:
        result = pkgutil.resolve_name(name)(runs)
        if result is None:
            raise TypeError("it returned nothing. Return a text, or a value for JSON")
        return _text(result)
    except (Exception, SystemExit) as error:
        module = name.partition(":")[0].rpartition(".")[2]
        own = [each for each in traceback.extract_tb(error.__traceback__) if Path(each.filename).stem == module]
        where = f" at {own[-1].filename}, line {own[-1].lineno}" if own else ""
        raise LabError(f"The exporter '{name}' failed{where}: {type(error).__name__}: {error}") from None


def _text(result: object) -> str:
    return result if isinstance(result, str) else json.dumps(result, indent=2, allow_nan=False) + "\n"
