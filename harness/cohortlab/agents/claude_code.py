"""Anthropic's Claude Code."""

from collections.abc import Mapping, Sequence

from cohortlab.agents.base import CliAgent, Job
from cohortlab.gateway.grant import URL
from cohortlab.gateway.wires.base import Json, text_of
from cohortlab.transcript import Transcript

SWITCHES = (
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "DISABLE_AUTOUPDATER",
    "DISABLE_TELEMETRY",
    "DISABLE_ERROR_REPORTING",
    "CLAUDE_CODE_DISABLE_MODEL_ACCESS_FALLBACK",
)
# Subagents and side calls would otherwise use other models, and the score would not be this model's.
MODEL_VARIABLES = (
    *(f"ANTHROPIC_DEFAULT_{size}_MODEL" for size in ("HAIKU", "SONNET", "OPUS")),
    "CLAUDE_CODE_SUBAGENT_MODEL",
)


class ClaudeCode(CliAgent):
    packages = ("@anthropic-ai/claude-code",)
    default_model = "claude-sonnet-5"
    skill_folders = (".claude/skills",)

    def provider(self, model: str | None) -> str:
        return "anthropic"

    def argv(self, job: Job) -> Sequence[str]:
        argv = ["/opt/agent/node_modules/.bin/claude", "--print", "--output-format", "stream-json", "--verbose"]
        return [*argv, "--dangerously-skip-permissions", "--model", str(job.experiment.model)]

    def variables(self, job: Job) -> Mapping[str, str]:
        return {
            "ANTHROPIC_BASE_URL": URL,
            "ANTHROPIC_AUTH_TOKEN": job.grant.token,
            **dict.fromkeys(SWITCHES, "1"),
            **dict.fromkeys(MODEL_VARIABLES, str(job.experiment.model)),
        }

    def note(self, event: Json, transcript: Transcript) -> None:
        if event["type"] not in ("assistant", "user"):
            return
        for block in event["message"]["content"]:
            if block["type"] == "tool_use":
                name, arguments = block["name"], block["input"]
                command = arguments.get("command") if name == "Bash" else None
                skill = arguments.get("skill") if name == "Skill" else None
                transcript.call(block["id"], name, arguments, command=command, skill=skill)
            elif block["type"] == "tool_result":
                transcript.result(block["tool_use_id"], text_of(block.get("content")), bool(block.get("is_error")))
            elif block["type"] == "text" and event["type"] == "assistant" and not event.get("parent_tool_use_id"):
                transcript.say(block["text"])
