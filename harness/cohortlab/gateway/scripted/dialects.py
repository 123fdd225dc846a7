"""How to load a skill, call an MCP tool, write a file and run a command with each agent's tools."""

import json
import re
import shlex
from collections.abc import Generator

from cohortlab.gateway.stand_in import example
from cohortlab.gateway.wires.base import Conversation, Exchange, Json, ToolCall

Lookup = Generator[ToolCall, Exchange, Exchange | None]


class Dialect:
    """The agent `api`. Each of `skill`, `write` and `run` is a tool's name, and then the names of its arguments."""

    skill: tuple[str, ...] = ("load_skill", "name")
    write: tuple[str, ...] = ("write_file", "path", "content")
    run: tuple[str, ...] = ("shell", "command")
    mcp = "mcp__{server}__{tool}"

    def __init__(self, conversation: Conversation, listings: str) -> None:
        self.tools, self.listings = conversation.tools, listings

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
        return (yield ToolCall(name, _arguments(self.tools[name].get("parameters"), given)))


class ClaudeCode(Dialect):
    skill, write, run = ("Skill", "skill"), ("Write", "file_path", "content"), ("Bash", "command")

    def call_mcp(self, server: str, tool: str, given: str | Json) -> Lookup:
        if (name := self.mcp.format(server=server, tool=tool)) in self.listings.splitlines():  # it is deferred
            yield ToolCall("ToolSearch", {"query": f"select:{name}"})
        return (yield from super().call_mcp(server, tool, given))


class OpenCode(Dialect):
    skill, write, run = ("skill", "name"), ("write", "filePath", "content"), ("bash", "command", "description")
    mcp = "{server}_{tool}"


class Gemini(Dialect):
    skill, write, run = (
        ("activate_skill", "name"),
        ("write_file", "file_path", "content"),
        ("run_shell_command", "command"),
    )
    mcp = "mcp_{server}_{tool}"


class Codex(Dialect):
    """It has no skill tool, and its MCP tools must be searched for."""

    write, run = ("apply_patch",), ("exec_command",)

    def load_skill(self, name: str, folder: str) -> ToolCall:
        return self.shell(f"cat ~/.agents/skills/{shlex.quote(folder)}/SKILL.md")

    def shell(self, command: str) -> ToolCall:
        return ToolCall("exec_command", {"cmd": command, "yield_time_ms": 30_000})

    def write_file(self, path: str, content: str) -> ToolCall:
        lines = "".join(f"+{line}\n" for line in content.removesuffix("\n").split("\n"))
        return ToolCall("apply_patch", {}, raw=f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch")

    def call_mcp(self, server: str, tool: str, given: str | Json) -> Lookup:
        if not re.search(rf"\b(mcp__)?{server}\b", str(self.tools.get("tool_search"))):
            return None
        found = yield ToolCall("tool_search", {"query": f"{server} {tool}"})
        for namespace in json.loads(found.result) or ():
            for each in namespace.get("tools", ()):
                if (namespace["name"], each["name"]) == (f"mcp__{server}", tool):
                    return (yield ToolCall(tool, _arguments(each.get("parameters"), given), namespace["name"]))
        return None


class CodexCode(Codex):
    """Codex with a model that calls every tool from JavaScript."""

    write = run = ("exec",)

    def shell(self, command: str) -> ToolCall:
        return _javascript(f"(await tools.exec_command({json.dumps(super().shell(command).arguments)})).output")

    def write_file(self, path: str, content: str) -> ToolCall:
        return _javascript(f"await tools.apply_patch({json.dumps(super().write_file(path, content).raw)})")

    def call_mcp(self, server: str, tool: str, given: str | Json) -> Lookup:
        name = self.mcp.format(server=server, tool=tool)
        found = yield _javascript(f"ALL_TOOLS.find(tool => tool.name == {json.dumps(name)})?.description ?? ''")
        if not (declared := re.search(rf"{name}\(args: \{{(.*?)\}}\)", found.result, re.DOTALL)):
            return None
        arguments = json.dumps(
            given if isinstance(given, dict) else dict.fromkeys(re.findall(r"(\w+): string", declared[1]), given)
        )
        return (yield _javascript(f"await tools.{name}({arguments}).then(r => r.isError ? '' : r.content[0].text)"))


def dialect_of(conversation: Conversation, listings: str) -> Dialect:
    dialects = [kind(conversation, listings) for kind in (ClaudeCode, OpenCode, Gemini, CodexCode, Codex)]
    return next((dialect for dialect in dialects if dialect.can_run), Dialect(conversation, listings))


def _call(tool: tuple[str, ...], *values: str) -> ToolCall:
    return ToolCall(tool[0], dict(zip(tool[1:], values, strict=False)))


def _arguments(schema: Json | None, query: str | Json) -> Json:
    if isinstance(query, dict):
        return query
    required = (schema or {}).get("required", ())
    return {
        name: value for name, value in example({**(schema or {}), "type": "object"}, query).items() if name in required
    }


def _javascript(expression: str) -> ToolCall:
    return ToolCall("exec", {}, raw=f'// @exec: {{"yield_time_ms": 120000}}\ntext({expression})')
