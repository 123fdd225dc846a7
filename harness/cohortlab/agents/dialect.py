"""How an agent words things to its model: its list of skills, and its tools, which the scripted model calls."""

import html
import re
from collections.abc import Generator, Iterator, Sequence
from typing import NamedTuple

from cohortlab.environments.recipes import AGENT_PREFIX
from cohortlab.gateway.stand_in.answers import example
from cohortlab.gateway.wires.base import Conversation, Exchange, Json, ToolCall
from cohortlab.lab.contexts import Skill

BUILT_IN_PLACE = re.compile(rf"{AGENT_PREFIX}/.*|[^/]*(built-?in|bundled)[^/]*")
XML_ENTRY = re.compile(  # a description is not escaped
    r"<name>([^<]*)</name>\s*<description>((?:(?!<name>[^<]*</name>\s*<description>).)*?)</description>"
    r"\s*<location>([^<]*)</location>",
    re.DOTALL,
)
Lookup = Generator[ToolCall, Exchange, Exchange | None]


class Entry(NamedTuple):
    """A skill in the list that an agent shows its model."""

    name: str  # by which the model asks for it
    description: str  # empty if the name stands alone
    bundled: bool = False  # it comes with the agent


class Dialect:
    """A request is in the dialect whose `run` tool it offers. This one is that of the agent `api`.

    Each of `skill`, `write` and `run` is a tool's name, and then the names of its arguments.
    """

    skill: tuple[str, ...] = ("load_skill", "name")
    write: tuple[str, ...] = ("write_file", "path", "content")
    run: tuple[str, ...] = ("shell", "command")
    mcp = "mcp__{server}__{tool}"

    def __init__(self, conversation: Conversation, listings: str) -> None:
        self.tools, self.listings = conversation.tools, listings

    @staticmethod
    def entries(text: str, known: Sequence[Skill]) -> Iterator[Entry]:
        """The skills that the text lists in this agent's own form, if it has one. `known` ones may be among them."""
        return iter(())

    @property
    def can_run(self) -> bool:
        return self.run[0] in self.tools

    @property
    def can_write(self) -> bool:
        return self.write[0] in self.tools

    def load_skill(self, name: str, folder: str) -> ToolCall:
        return _call(self.skill, name)

    def write_file(self, path: str, content: str) -> ToolCall:
        return _call(self.write, f"/workspace/{path}", content)

    def shell(self, command: str) -> ToolCall:
        return _call(self.run, command, "Run a command")

    def call_mcp(self, server: str, tool: str, given: str | Json) -> Lookup:
        """Call an MCP tool, if the request offers it, with these arguments or with a text for each that it requires."""
        if (name := self.mcp.format(server=server, tool=tool)) not in self.tools:
            return None
        return (yield ToolCall(name, arguments_for(self.tools[name].get("parameters"), given)))


class XmlDialect(Dialect):
    """Of an agent that lists each skill with a <name>, a <description> and a <location>."""

    @staticmethod
    def entries(text: str, known: Sequence[Skill]) -> Iterator[Entry]:
        for name, description, place in XML_ENTRY.findall(text):
            yield Entry(html.unescape(name.strip()), description, bool(BUILT_IN_PLACE.fullmatch(place.strip())))


def _call(tool: tuple[str, ...], *values: str) -> ToolCall:
    return ToolCall(tool[0], dict(zip(tool[1:], values, strict=False)))


def arguments_for(schema: Json | None, query: str | Json) -> Json:
    if isinstance(query, dict):
        return query
    required = (schema or {}).get("required", ())
    return {
        name: value for name, value in example({**(schema or {}), "type": "object"}, query).items() if name in required
    }
