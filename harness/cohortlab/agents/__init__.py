"""The agents, one to a file. A name or an import path picks one."""

import pkgutil

from cohortlab.agents.base import Agent, CliAgent, Job
from cohortlab.errors import LabError, did_you_mean

__all__ = ["BUILT_IN", "Agent", "CliAgent", "Job", "load_agent"]

BUILT_IN = {
    "claude-code": "cohortlab.agents.claude_code:ClaudeCode",
    "command": "cohortlab.agents.command:Command",
    "answer": "cohortlab.agents.answer:StoredAnswer",
}


def load_agent(name: str) -> Agent:
    if name not in BUILT_IN:
        raise LabError(f"No agent '{name}'. {did_you_mean(name, BUILT_IN)}")
    agent: Agent = pkgutil.resolve_name(BUILT_IN[name])()
    return agent
