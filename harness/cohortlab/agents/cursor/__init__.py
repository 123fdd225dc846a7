"""Cursor's agent, through its own SDK."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from cohortlab.agents.base import GIVEN, CliAgent, Job
from cohortlab.agents.cursor.relay import CursorRelay
from cohortlab.environments.recipes import AGENT_PREFIX
from cohortlab.files import File
from cohortlab.gateway.grant import variables_for
from cohortlab.gateway.wires.base import Json
from cohortlab.lab.models import Experiment
from cohortlab.sandbox.container import WORKSPACE

DRIVER, OPTIONS = f"{GIVEN}/cursor.mjs", f"{GIVEN}/cursor.json"


class Cursor(CliAgent):
    packages = ("@cursor/sdk",)
    default_model = "composer-2.5"
    # The SDK reads instructions only from the workspace and above it, and the scripted model cannot run its loop.
    supports = frozenset({"skills", "mcp"})
    skill_folders = (".cursor/skills",)
    home_paths = (".cursor",)
    lists_context = False  # Cursor's servers write the model's requests

    def provider(self, experiment: Experiment) -> str:
        return "cursor"

    async def work(self, job: Job) -> int:
        job.grant.relay = CursorRelay(job.access.gateway.session, job.grant, job.access.egress).handle
        return await super().work(job)

    def argv(self, job: Job) -> Sequence[str]:
        return ["node", DRIVER, AGENT_PREFIX, OPTIONS]

    def variables(self, job: Job) -> Mapping[str, str]:
        return variables_for(job.grant.token, ["cursor"])

    def files(self, job: Job) -> dict[str, File]:
        options = {
            "model": {"id": job.model},
            "local": {"cwd": WORKSPACE, "settingSources": ["project", "user"]},
            "mcpServers": job.servers,
        }
        driver = Path(__file__).with_name("driver.mjs").read_bytes()
        return super().files(job) | {DRIVER: File(driver), OPTIONS: File(json.dumps(options).encode())}

    def note(self, event: Json, job: Job) -> None:
        transcript = job.transcript
        if event["type"] == "assistant":
            transcript.say("".join(block.get("text", "") for block in event["message"]["content"]), continues=True)
        elif event["type"] == "tool_call":
            call, name, arguments = event["call_id"], event["name"], event.get("args") or {}
            if not transcript.awaits(call):
                mcp = f"{arguments.get('providerIdentifier')}/{arguments.get('toolName')}" if name == "mcp" else None
                command = arguments.get("command") if name == "shell" else None
                transcript.call(call, name, arguments, command=command, mcp=mcp, url=arguments.get("url"))
            if event["status"] != "running":
                result = event.get("result") or {}
                value = result.get("value") or {}
                failed = "error" in (event["status"], result.get("status")) or value.get("isError")
                output = value["stdout"] + value["stderr"] if "stdout" in value else json.dumps(value or result)
                transcript.result(call, output, bool(failed or value.get("exitCode")))
