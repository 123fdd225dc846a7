"""OpenCode, on either provider's protocol."""

import json
from collections.abc import Mapping, Sequence
from typing import ClassVar

from cohortlab.agents import GATEWAY_URL, MCP_STARTUP_S, PROGRAMS, CliAgent, Experiment, Job, Json, XmlDialect
from cohortlab.gateway.providers import chosen_provider

SWITCHES = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "SHARE")


class OpenCodeDialect(XmlDialect):
    skill, write, run = ("skill", "name"), ("write", "filePath", "content"), ("bash", "command", "description")
    mcp = "{server}_{tool}"


class OpenCode(CliAgent):
    packages = ("opencode-ai",)
    default_model = "claude-sonnet-5"
    supports = CliAgent.supports | {"effort", "providers"}
    skill_folders = (".config/opencode/skills",)
    instructions_file = ".config/opencode/AGENTS.md"
    home_paths = (".config/opencode", ".local/share/opencode")
    reserved_variables = "OPENCODE_CONFIG.*"
    dialects = (OpenCodeDialect,)
    tool_prefix = "{}_"
    meanings: ClassVar = {"bash": ("command", "command"), "skill": ("skill", "name"), "webfetch": ("url", "url")}

    def provider(self, experiment: Experiment) -> str:
        return chosen_provider(experiment)

    def argv(self, job: Job) -> Sequence[str]:
        # With a title of its own, it makes no call to a second model for one.
        argv = [f"{PROGRAMS}/opencode", "run", "--format", "json", "--title", "trial"]
        argv += ["--model", f"{self.provider(job.experiment)}/{job.model}"]
        return [*argv, "--variant", job.experiment.effort] if job.experiment.effort else argv

    def variables(self, job: Job) -> Mapping[str, str]:
        provider = self.provider(job.experiment)
        gateway = {
            "options": {"baseURL": f"{GATEWAY_URL}/v1" + "beta" * (provider == "google"), "apiKey": job.grant.token},
            "models": {job.model: {}},
        }
        config = {
            "autoupdate": False,
            "share": "disabled",
            "permission": "allow",
            "small_model": f"{provider}/{job.model}",
            "provider": {provider: gateway},
            "mcp": {name: {**_server(server), "timeout": MCP_STARTUP_S * 1000} for name, server in job.servers.items()},
        }
        return {"OPENCODE_CONFIG_CONTENT": json.dumps(config), **{f"OPENCODE_DISABLE_{name}": "1" for name in SWITCHES}}

    def note(self, event: Json, job: Job) -> None:
        part = event["part"]
        if event["type"] == "text":
            job.transcript.say(part["text"])
        elif event["type"] == "tool_use":
            call, state = part["callID"], part["state"]
            self.note_call(job, call, part["tool"], state["input"])
            job.transcript.result(call, state.get("output") or state.get("error", ""), state["status"] == "error")


def _server(server: Json) -> Json:
    if "url" in server:
        return {"type": "remote", "url": server["url"], "oauth": False}
    return {"type": "local", "command": [server["command"]]}
