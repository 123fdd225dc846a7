"""OpenAI's Codex CLI."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence

import tomli_w

from cohortlab.agents.base import MCP_STARTUP_S, PATIENCE_S, PROGRAMS, CliAgent, Job, Withheld
from cohortlab.agents.dialect import Dialect, Entry, Lookup, arguments_for
from cohortlab.agents.effort import require_effort
from cohortlab.files import File
from cohortlab.gateway.grant import GATEWAY_URL
from cohortlab.gateway.wires.base import Conversation, Json, ToolCall, text_of
from cohortlab.lab.contexts import Skill
from cohortlab.lab.models import Experiment
from cohortlab.sandbox.container import HOME

MAX_SKILL_NAME = 64
# Codex knows OpenAI by the provider's name. Under another it compacts by a prompt of its own, strips what OpenAI's
# servers read from each item, and gives the newer models no web search. Other servers would refuse all three.
PROVIDER_NAME = "CODEX_PROVIDER_NAME"
DELEGATING = "<multi_agent_mode>Proactive"


SKILL_LIST = re.compile(r"<skills_instructions>(.*?)</skills_instructions>", re.DOTALL)
SKILL_ENTRY = re.compile(r"^- (.+?)(?:: (.*?))? ?\(file: ([^()]+)\)$", re.MULTILINE)
NAMESPACES = re.compile(r"^Deferred tool namespaces:\n(.*?)^</tools>", re.DOTALL | re.MULTILINE)
BUNDLED_ROOT = re.compile(r"^- `(\w+)` = `.*/\.system`$", re.MULTILINE)


class CodexDialect(Dialect):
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
        is_named = re.search(rf"\b(mcp__)?{server}\b", str(self.tools.get("tool_search")))
        if not (is_named or _is_deferred(server, self.listings)):
            return None
        found = yield ToolCall("tool_search", {"query": f"{server} {tool}"})
        for namespace in json.loads(found.result) or ():
            for each in namespace.get("tools", ()):
                if (namespace["name"], each["name"]) == (f"mcp__{server}", tool):
                    return (yield ToolCall(tool, arguments_for(each.get("parameters"), given), namespace["name"]))
        return None

    @staticmethod
    def entries(text: str, known: Sequence[Skill]) -> Iterator[Entry]:
        for block in SKILL_LIST.findall(text):
            roots = BUNDLED_ROOT.findall(block)
            for name, description, path in SKILL_ENTRY.findall(block):
                yield Entry(name, description, "/.system/" in path or path.partition("/")[0] in roots)


class CodeModeDialect(CodexDialect):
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


def _is_deferred(server: str, listings: str) -> bool:
    return any(re.search(rf"^- mcp__{server}\b", block, re.MULTILINE) for block in NAMESPACES.findall(listings))


def _javascript(expression: str) -> ToolCall:
    return ToolCall("exec", {}, raw=f'// @exec: {{"yield_time_ms": 120000}}\ntext({expression})')


class Codex(CliAgent):
    packages = ("@openai/codex",)
    default_model = "gpt-5.5"
    supports = CliAgent.supports | {"effort"}
    skill_folders = (".agents/skills",)
    instructions_file = ".codex/AGENTS.md"
    home_paths = (".agents", ".codex")
    reserved_variables = "CODEX_HOME"
    protocol = "responses"
    dialects = (CodeModeDialect, CodexDialect)

    def provider(self, experiment: Experiment) -> str:
        return "openai"

    def argv(self, job: Job) -> Sequence[str]:
        # Codex's own sandbox cannot start inside a container that has no capabilities.
        flags = ["--json", "--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox"]
        return [f"{PROGRAMS}/codex", "exec", *flags, "--model", job.model, "-"]

    def variables(self, job: Job) -> Mapping[str, str]:
        return {"COHORTLAB_TOKEN": job.grant.token}

    async def work(self, job: Job) -> int:
        require_effort(job, _effort_in)
        return await super().work(job)

    def files(self, job: Job) -> dict[str, File]:
        gateway = {
            "name": job.env.get(PROVIDER_NAME, _provider_name(job)),
            "base_url": f"{GATEWAY_URL}/v1",
            "env_key": "COHORTLAB_TOKEN",
            "wire_api": "responses",
            "stream_idle_timeout_ms": PATIENCE_S * 1000,
        }
        config: Json = {
            "model_provider": "gateway",
            "model_providers": {"gateway": gateway},
            **({"model_reasoning_effort": job.experiment.effort} if job.experiment.effort else {}),
            "web_search": "live" if job.experiment.web_tools else "disabled",
            "check_for_update_on_startup": False,
            "analytics": {"enabled": False},
            "feedback": {"enabled": False},
            "features": {"plugins": False, "apps": False},  # both only fetch catalogues from OpenAI
            "mcp_servers": {name: _server(server) for name, server in job.servers.items()},
        }
        return super().files(job) | {f"{HOME}/.codex/config.toml": File(tomli_w.dumps(config).encode())}

    def withholds(self, skill: Skill) -> Withheld | None:
        settings = skill.files.get("agents/openai.yaml", File(b"")).data
        if re.search(rb"^[^#\n]*\ballow_implicit_invocation:\s*false", settings, re.IGNORECASE | re.MULTILINE):
            cause = "its agents/openai.yaml turns off `allow_implicit_invocation`"
            return Withheld(f"{cause}. Turn that on, or name ${skill.name} in the prompt")
        return None

    def objection_to(self, skill: Skill) -> str | None:
        if len(skill.name) > MAX_SKILL_NAME:
            return f"Codex drops a skill whose name has over {MAX_SKILL_NAME} characters. Shorten it"
        return super().objection_to(skill)

    def lists_server(self, conversation: Conversation, prompt: str, server: str) -> bool | None:
        """Its tools are deferred, so a server is named by the tool that finds them, or in a list of its own."""
        descriptions = "\n".join(str(tool.get("description")) for tool in conversation.tools.values())
        named = re.search(rf"\bmcp__{server}(\b|__)|^- {server}\b", descriptions, re.MULTILINE)
        if named or f"mcp__{server}" in conversation.tools or _is_deferred(server, conversation.listings(prompt)):
            return True
        # For models that call tools from code, some releases say only that there are MCP tools.
        return None if "Shared MCP Types" in descriptions else False

    def note(self, event: Json, job: Job) -> None:
        item, transcript = event["item"], job.transcript
        kind, started = item["type"], event["type"] == "item.started"
        if kind == "agent_message" and not started:
            transcript.say(item["text"])
        elif kind in ("command_execution", "mcp_tool_call", "file_change") or (kind == "web_search" and not started):
            if not transcript.awaits(item["id"]):
                arguments = item.get("arguments") or {
                    key: item[key] for key in ("command", "changes", "query") if key in item
                }
                mcp = f"{item['server']}/{item['tool']}" if kind == "mcp_tool_call" else None
                transcript.call(item["id"], kind, arguments, command=_unwrapped(item.get("command")), mcp=mcp)
            if event["type"] == "item.completed":
                output = item.get("aggregated_output") or text_of(item.get("result")) or str(item.get("error") or "")
                transcript.result(item["id"], output, item.get("status") == "failed")


def _provider_name(job: Job) -> str:
    if not job.account or job.account.other_address:
        return "gateway"
    return "Azure" if job.account.kind == "azure" else "OpenAI"


def _effort_in(request: Json) -> str | None:
    """No provider has `ultra`. It is a high effort, and leave to delegate, for the models that Codex gives that."""
    return "ultra" if DELEGATING in text_of(request.get("input")) else (request.get("reasoning") or {}).get("effort")


def _unwrapped(command: str | None) -> str | None:
    """The model's own command, from `/bin/bash -lc 'COMMAND'`."""
    parts = shlex.split(command or "")
    return parts[2] if len(parts) == 3 and parts[1] in ("-lc", "-c") else command


def _server(server: Json) -> Json:
    place = "url" if "url" in server else "command"
    return {place: server[place], "required": True, "startup_timeout_sec": MCP_STARTUP_S}
