"""Google's Gemini CLI."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import ClassVar

from cohortlab.agents import (
    HOME,
    MCP_STARTUP_S,
    PATIENCE_S,
    PROGRAMS,
    CliAgent,
    Experiment,
    File,
    Job,
    Json,
    XmlDialect,
    variables_for,
)

FOLDER = f"{HOME}/.gemini"
SCOPES = ("core", "codebase_investigator", "cli_help")  # its own calls, and the subagents that have another model
PROMOTED = re.compile(r"gemini-(?=(2\.5|3))(?:.+-flash|.+-flash-lite|3-pro-preview)")
# It would hang up after 60 s without headers, while the gateway waits out a rate limit. This flag is in seconds.
FLAGS = {"flags": [{"flagId": 45773134, "intValue": str(PATIENCE_S)}]}
# web_fetch skips a host whose name does not resolve, and in a trial none does. The provider or the proxy does the
# fetching, so this address, which belongs to nobody, is never called. And it would take the proxy's refusal of a host
# for an outage, and try again for minutes.
WEB_FETCH = """
const dns = require("node:dns/promises"), { lookup } = dns, nowhere = { address: "4000::", family: 6 };
dns.lookup = (host, options) => lookup(host, options).catch(() => (options?.all ? [nowhere] : nowhere));
const isRefusal = (error) => error && (/^Proxy response .403/.test(error.message) || isRefusal(error.cause));
const asResponse = (error) => (isRefusal(error) ? new Response("", { status: 403 }) : Promise.reject(error));
const send = fetch;
fetch = (...request) => send(...request).catch(asResponse);
"""


class GeminiDialect(XmlDialect):
    skill, write = ("activate_skill", "name"), ("write_file", "file_path", "content")
    run, mcp = ("run_shell_command", "command"), "mcp_{server}_{tool}"


class Gemini(CliAgent):
    packages = ("@google/gemini-cli",)
    default_model = "gemini-3.1-pro-preview"
    skill_folders = (".gemini/skills",)
    instructions_file = ".gemini/GEMINI.md"
    home_paths = (".gemini",)
    reserved_variables = "GEMINI_(CLI_HOME|EXP)"
    dialects = (GeminiDialect,)
    tool_prefix = "mcp_{}_"
    meanings: ClassVar = {"run_shell_command": ("command", "command"), "activate_skill": ("skill", "name")}

    def provider(self, experiment: Experiment) -> str:
        return "google"

    def argv(self, job: Job) -> Sequence[str]:
        argv = [f"{PROGRAMS}/gemini", "--output-format", "stream-json", "--yolo", "--model", _spelling(job.model)]
        has_the_web = job.experiment.web_tools or job.experiment.allow_hosts
        return ["node", "--require", f"{FOLDER}/web_fetch.cjs", *argv] if has_the_web else argv

    def variables(self, job: Job) -> Mapping[str, str]:
        own = {"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_EXP": f"{FOLDER}/flags.json"}
        return variables_for(job.grant.token, ["google"]) | own

    def files(self, job: Job) -> dict[str, File]:
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "modelConfigs": _for_every_call(job.model),
            "mcpServers": {name: {**server, "timeout": MCP_STARTUP_S * 1000} for name, server in job.servers.items()},
        }
        own = {"settings.json": json.dumps(settings), "flags.json": json.dumps(FLAGS), "web_fetch.cjs": WEB_FETCH}
        return super().files(job) | {f"{FOLDER}/{name}": File(text.encode()) for name, text in own.items()}

    def note(self, event: Json, job: Job) -> None:
        if event["type"] == "message" and event["role"] == "assistant":
            job.transcript.say(event["content"], continues=bool(event.get("delta")))
        elif event["type"] == "tool_use":
            self.note_call(job, event["tool_id"], event["tool_name"], event["parameters"])
        elif event["type"] == "tool_result":
            job.transcript.result(event["tool_id"], event.get("output") or "", event["status"] != "success")


def _spelling(model: str) -> str:
    """The CLI swaps some names for another model's, and no setting stops it. Escaped, one is the same in a URL."""
    return f"{model[:-1]}%{ord(model[-1]):X}" if PROMOTED.fullmatch(model) else model


def _for_every_call(model: str) -> Json:
    """Subagents and side calls would otherwise use other models, and the score would not be this model's."""
    name = _spelling(model)
    use = {"modelConfig": {"model": name}}
    configs: Json = {"customOverrides": [{"match": {"overrideScope": scope}, **use} for scope in SCOPES]}
    if promoted := PROMOTED.fullmatch(model):  # it keeps the settings of its generation
        configs["customAliases"] = {name: {"extends": f"chat-base-{promoted[1]}", **use}}
    return configs
