"""The agents, one to a file. A name or an import path picks one."""

import functools
import inspect
import pkgutil
from pathlib import Path

from cohortlab.agents.base import Agent, CliAgent, Job
from cohortlab.errors import LabError, did_you_mean
from cohortlab.files import digest

__all__ = ["BUILT_IN", "Agent", "CliAgent", "Job", "load_agent", "source_hash"]

BUILT_IN = {
    "claude-code": "cohortlab.agents.claude_code:ClaudeCode",
    "codex": "cohortlab.agents.codex:Codex",
    "opencode": "cohortlab.agents.opencode:OpenCode",
    "gemini": "cohortlab.agents.gemini:Gemini",
    "cursor": "cohortlab.agents.cursor:Cursor",
    "api": "cohortlab.agents.api:Api",
    "command": "cohortlab.agents.command:Command",
    "answer": "cohortlab.agents.answer:StoredAnswer",
}


def load_agent(name: str) -> Agent:
    """A built-in agent, or `module:Class`."""
    if name not in BUILT_IN and ":" not in name:
        raise LabError(f"No agent '{name}'. {did_you_mean(name, BUILT_IN)} Name your own as module:Class.")
    try:
        agent = pkgutil.resolve_name(BUILT_IN.get(name, name))()
    except Exception as error:
        raise LabError(f"The agent '{name}' does not load: {type(error).__name__}: {error}") from None
    if not isinstance(agent, Agent):
        raise LabError(f"'{name}' is not a subclass of cohortlab.agents.Agent.")
    return agent


@functools.cache
def source_hash(name: str) -> str | None:
    """No cohort pins a user's own agent, so its file counts as one of the experiment's settings."""
    return None if name in BUILT_IN else digest(Path(inspect.getfile(type(load_agent(name)))).read_bytes())
