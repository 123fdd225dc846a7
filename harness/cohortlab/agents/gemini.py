"""Google's Gemini CLI."""

import json
from collections.abc import Mapping, Sequence
from typing import ClassVar

from cohortlab.agents import (
    HOME,
    MCP_STARTUP_S,
    PROGRAMS,
    CliAgent,
    Experiment,
    File,
    Job,
    Json,
    XmlDialect,
    variables_for,
)


class GeminiDialect(XmlDialect):
    skill, write = ("activate_skill", "name"), ("write_file", "file_path", "content")
    run, mcp = ("run_shell_command", "command"), "mcp_{server}_{tool}"


class Gemini(CliAgent):
    packages = ("@google/gemini-cli",)
    default_model = "gemini-3.1-pro-preview"
    skill_folders = (".gemini/skills",)
    instructions_file = ".gemini/GEMINI.md"
    home_paths = (".gemini",)
    reserved_variables = "GEMINI_CLI_HOME"
    dialects = (GeminiDialect,)
    tool_prefix = "mcp_{}_"
    meanings: ClassVar = {"run_shell_command": ("command", "command"), "activate_skill": ("skill", "name")}

    def provider(self, experiment: Experiment) -> str:
        return "google"

    def argv(self, job: Job) -> Sequence[str]:
        return [f"{PROGRAMS}/gemini", "--output-format", "stream-json", "--yolo", "--model", job.model]

    def variables(self, job: Job) -> Mapping[str, str]:
        return {**variables_for(job.grant.token, ["google"]), "GEMINI_CLI_TRUST_WORKSPACE": "true"}

    def files(self, job: Job) -> dict[str, File]:
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "mcpServers": {name: {**server, "timeout": MCP_STARTUP_S * 1000} for name, server in job.servers.items()},
        }
        return super().files(job) | {f"{HOME}/.gemini/settings.json": File(json.dumps(settings).encode())}

    def note(self, event: Json, job: Job) -> None:
        if event["type"] == "message" and event["role"] == "assistant":
            job.transcript.say(event["content"], continues=bool(event.get("delta")))
        elif event["type"] == "tool_use":
            self.note_call(job, event["tool_id"], event["tool_name"], event["parameters"])
        elif event["type"] == "tool_result":
            job.transcript.result(event["tool_id"], event.get("output") or "", event["status"] != "success")
