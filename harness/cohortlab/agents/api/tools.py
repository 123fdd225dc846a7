"""The tools of the agent `api`. They act in the trial's container."""

import asyncio
import posixpath
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from cohortlab.agents.base import Job
from cohortlab.agents.mcp_client import McpTool
from cohortlab.files import File
from cohortlab.gateway.wires.base import Json
from cohortlab.lab.links import followed
from cohortlab.sandbox.container import WORKSPACE, CommandFailed

MAX_RESULT = 60_000  # characters
COMMAND_TIMEOUT_S = 120
Outcome = tuple[str, bool]  # the text, and whether it is an error


@dataclass(frozen=True)
class Tool:
    description: str
    parameters: Json
    act: Callable[[Json], Awaitable[Outcome]]
    meaning: Callable[[Json], dict[str, str | None]] = lambda arguments: {}

    async def use(self, arguments: Json) -> Outcome:
        if missing := [name for name in self.parameters.get("required", ()) if name not in arguments]:
            return f"Missing arguments: {', '.join(missing)}.", True
        text, failed = await self.act(arguments)
        text, half = text.encode(errors="replace").decode(), MAX_RESULT // 2  # a server may have cut a character in two
        return (text if len(text) <= MAX_RESULT else f"{text[:half]}\n[cut]\n{text[-half:]}"), failed


def tools_for(job: Job, served: Sequence[McpTool]) -> dict[str, Tool]:
    async def load_skill(arguments: Json) -> Outcome:
        file = followed(job.context.skill_files).get(
            posixpath.normpath(f"{arguments['name']}/{arguments.get('file') or 'SKILL.md'}")
        )
        return (file.data.decode(errors="replace"), False) if file else ("There is no such skill or file.", True)

    async def run(*argv: str) -> Outcome:
        try:
            result = await asyncio.wait_for(job.container.run(argv, env=job.env), COMMAND_TIMEOUT_S)
        except TimeoutError:
            return f"Stopped after {COMMAND_TIMEOUT_S} s.", True
        ending = f"\n[exit code {result.exit_code}]" if result.exit_code else ""
        return result.stdout + result.stderr + ending, bool(result.exit_code)

    async def write_file(arguments: Json) -> Outcome:
        file = File(str(arguments["content"]).encode(errors="replace"))
        try:
            await job.container.put({posixpath.normpath(posixpath.join(WORKSPACE, str(arguments["path"]))): file})
        except (CommandFailed, ValueError) as error:
            return str(error), True
        return "Written.", False

    tools = {re.sub(r"[^\w-]", "_", f"mcp__{tool.server}__{tool.name}")[:64]: _from_mcp(tool) for tool in served}
    if job.context.skills:
        schema = _strings("name", optional="file")
        about = "Read a skill, or another file in its folder."
        tools["load_skill"] = Tool(about, schema, load_skill, lambda arguments: {"skill": arguments.get("name")})
    if "shell" in job.experiment.tools:
        tools["shell"] = Tool(
            "Run a bash command in /workspace.",
            _strings("command"),
            lambda arguments: run("bash", "-c", str(arguments["command"])),
            lambda arguments: {"command": arguments.get("command")},
        )
    if "files" in job.experiment.tools:
        tools["read_file"] = Tool(
            "Read a file.", _strings("path"), lambda arguments: run("cat", "--", str(arguments["path"]))
        )
        tools["list_files"] = Tool(
            "List the workspace.", _strings(), lambda _: run("rg", "--files", "--hidden", "-g!.git", ".")
        )
        tools["write_file"] = Tool("Create or replace a file.", _strings("path", "content"), write_file)
    return tools


def _from_mcp(tool: McpTool) -> Tool:
    return Tool(tool.description, tool.parameters, tool.call, lambda _: {"mcp": f"{tool.server}/{tool.name}"})


def _strings(*required: str, optional: str | None = None) -> Json:
    properties = {name: {"type": "string"} for name in (*required, optional) if name}
    return {"type": "object", "properties": properties, "required": list(required)}
