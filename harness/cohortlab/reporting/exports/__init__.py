"""Runs in other systems' formats. A name or an import path picks an exporter."""

import json
import pkgutil
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path

from cohortlab.errors import LabError, did_you_mean
from cohortlab.reporting.exports import leaderboard
from cohortlab.results.records import RunRecord

Exporter = Callable[[Mapping[str, RunRecord]], object]  # from runs by name to a text, or to a value for JSON

BUILT_IN: dict[str, Exporter] = {
    "scores": leaderboard.scores,
    "scores-mcp": leaderboard.mcp_scores,
    "scores-skills": leaderboard.skill_scores,
    "agent-scores": leaderboard.agent_scores,
    "llm-scores": leaderboard.merged_scores,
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
