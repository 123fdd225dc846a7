"""OpenAI's Codex CLI."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence

from cohortlab.agents.base import MCP_STARTUP_S, PROGRAMS, CliAgent, Job, Withheld
from cohortlab.files import File
from cohortlab.gateway.grant import URL
from cohortlab.gateway.wires.base import Conversation, Json, text_of
from cohortlab.lab.contexts import Skill
from cohortlab.lab.models import Experiment
from cohortlab.sandbox.container import HOME

MAX_SKILL_NAME = 64


class Codex(CliAgent):
    packages = ("@openai/codex",)
    default_model = "gpt-5.5"
    supports = CliAgent.supports | {"effort"}
    skill_folders = (".agents/skills",)
    instructions_file = ".codex/AGENTS.md"

    def provider(self, experiment: Experiment) -> str:
        return "openai"

    def argv(self, job: Job) -> Sequence[str]:
        # Codex's own sandbox cannot start inside a container that has no capabilities.
        flags = ["--json", "--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox"]
        return [f"{PROGRAMS}/codex", "exec", *flags, "--model", job.model, "-"]

    def variables(self, job: Job) -> Mapping[str, str]:
        return {"COHORTLAB_TOKEN": job.grant.token}

    def files(self, job: Job) -> dict[str, File]:
        gateway = {"name": "gateway", "base_url": f"{URL}/v1", "env_key": "COHORTLAB_TOKEN", "wire_api": "responses"}
        config: Json = {
            "model_provider": "gateway",
            "model_providers": {"gateway": gateway},
            "model_reasoning_effort": job.experiment.effort,
            "web_search": "live" if job.experiment.web_tools else "disabled",
            "check_for_update_on_startup": False,
            "analytics": {"enabled": False},
            "feedback": {"enabled": False},
            "features": {"plugins": False, "apps": False},  # both only fetch catalogues from OpenAI
            "mcp_servers": {
                name: {**server, "type": None, "required": True, "startup_timeout_sec": MCP_STARTUP_S}
                for name, server in job.servers.items()
            },
        }
        return super().files(job) | {f"{HOME}/.codex/config.toml": File("".join(_toml(config)).encode())}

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
        """Its tools are deferred, so a server is named in the description of the tool that finds them."""
        descriptions = "\n".join(str(tool.get("description")) for tool in conversation.tools.values())
        named = re.search(rf"\bmcp__{server}(\b|__)|^- {server}\b", descriptions, re.MULTILINE)
        if named or f"mcp__{server}" in conversation.tools:
            return True
        # For models that call tools from code, some releases say only that there are MCP tools.
        return None if "Shared MCP Types" in descriptions else False

    def note(self, event: Json, job: Job) -> None:
        item, transcript = event["item"], job.transcript
        kind, started = item["type"], event["type"] == "item.started"
        if kind == "agent_message" and not started:
            transcript.say(item["text"])
        elif kind in ("command_execution", "mcp_tool_call", "file_change", "web_search"):
            if not transcript.awaits(item["id"]):
                arguments = item.get("arguments") or {
                    key: item[key] for key in ("command", "changes", "query") if key in item
                }
                mcp = f"{item['server']}/{item['tool']}" if kind == "mcp_tool_call" else None
                transcript.call(item["id"], kind, arguments, command=_unwrapped(item.get("command")), mcp=mcp)
            if event["type"] == "item.completed":
                output = item.get("aggregated_output") or text_of(item.get("result")) or str(item.get("error") or "")
                transcript.result(item["id"], output, item.get("status") == "failed")


def _unwrapped(command: str | None) -> str | None:
    """The model's own command, from `/bin/bash -lc 'COMMAND'`."""
    parts = shlex.split(command or "")
    return parts[2] if len(parts) == 3 and parts[1] in ("-lc", "-c") else command


def _toml(table: Json, prefix: str = "") -> Iterator[str]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _toml(value, f"{prefix}{key}.")
        elif value is not None:
            yield f"{prefix}{key} = {json.dumps(value)}\n"
