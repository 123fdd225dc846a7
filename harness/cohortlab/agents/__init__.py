"""The agents, one to a file, and all that an agent of your own imports. A new built-in one joins BUILT_IN below."""

import functools
import inspect
import pkgutil
from pathlib import Path

from cohortlab.agents.base import GIVEN, MCP_STARTUP_S, PATIENCE_S, PROGRAMS, Agent, CliAgent, Job, Withheld
from cohortlab.agents.dialect import Dialect, Entry, XmlDialect
from cohortlab.errors import LabError, did_you_mean
from cohortlab.files import File, digest
from cohortlab.gateway.grant import GATEWAY_URL, variables_for
from cohortlab.gateway.wires.base import Conversation, Json, ToolCall
from cohortlab.lab.contexts import Skill
from cohortlab.lab.models import Experiment
from cohortlab.sandbox.container import HOME, WORKSPACE

__all__ = [
    "GATEWAY_URL",
    "GIVEN",
    "HOME",
    "MCP_STARTUP_S",
    "PATIENCE_S",
    "PROGRAMS",
    "WORKSPACE",
    "Agent",
    "CliAgent",
    "Conversation",
    "Dialect",
    "Entry",
    "Experiment",
    "File",
    "Job",
    "Json",
    "Skill",
    "ToolCall",
    "Withheld",
    "XmlDialect",
    "variables_for",
]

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
    except (Exception, SystemExit) as error:
        raise LabError(f"The agent '{name}' does not load: {type(error).__name__}: {error}") from None
    if not isinstance(agent, Agent):
        raise LabError(f"'{name}' is not a subclass of cohortlab.agents.Agent.")
    return agent


def with_built_in(agent: Agent | None) -> list[Agent]:
    """Any agent may wrap a built-in one's program, so what those list, offer and keep is looked for too."""
    return [*filter(None, [agent]), *map(load_agent, BUILT_IN)]


@functools.cache
def source_hash(kind: type[Agent]) -> str:
    """No cohort pins a user's own agent, so its file counts as one of the experiment's settings."""
    return digest(Path(inspect.getfile(kind)).read_bytes())
