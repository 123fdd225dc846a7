"""Anthropic's Claude Code."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

from cohortlab.agents.base import GIVEN, MCP_STARTUP_S, PROGRAMS, CliAgent, Job, Withheld
from cohortlab.agents.dialect import Dialect, Entry, Lookup
from cohortlab.agents.effort import require_effort
from cohortlab.files import File
from cohortlab.gateway.grant import GATEWAY_URL
from cohortlab.gateway.meter import parse_object
from cohortlab.gateway.wires.base import Conversation, Json, ToolCall, text_of
from cohortlab.lab.contexts import Skill
from cohortlab.lab.models import Experiment

SWITCHES = (
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "DISABLE_AUTOUPDATER",
    "DISABLE_TELEMETRY",
    "DISABLE_ERROR_REPORTING",
    "CLAUDE_CODE_DISABLE_MODEL_ACCESS_FALLBACK",
)
# Subagents and side calls would otherwise use other models, and the score would not be this model's.
MODEL_VARIABLES = (
    *(f"ANTHROPIC_DEFAULT_{size}_MODEL" for size in ("HAIKU", "SONNET", "OPUS", "FABLE")),
    "CLAUDE_CODE_SUBAGENT_MODEL",
)
# Behind any base URL, the CLI takes a model's context window to be 200,000 tokens, cuts its list of skills to match,
# and turns off its search for tools. The gateway passes requests on unchanged, so none of that is called for.
DIRECT = "_CLAUDE_CODE_ASSUME_FIRST_PARTY_BASE_URL"
# Not knowing a subscription's plan, the CLI would spend 17 s asking Anthropic for an organisation's settings, which
# behind a gateway it otherwise does without. With `max` it sends the same requests as with no plan.
PLAN = "CLAUDE_CODE_SUBSCRIPTION_TYPE"
# Before WebFetch opens a page, the CLI would ask Anthropic about its host, which a trial cannot reach.
SETTINGS = {"skipWebFetchPreflight": True}
TOKEN_VARIABLES = ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_FOUNDRY_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN")
MCP_WAITS = ("MCP_TIMEOUT", "MCP_CONNECT_TIMEOUT_MS", "CLAUDE_CODE_MCP_STARTUP_WAIT_MS")


SKILL_LIST = re.compile(
    r"^(?:The following skills are available for use with the Skill tool|Available agent types for the Agent tool):\n"
    r"(.*?)(?:^</system-reminder>|\Z)",
    re.DOTALL | re.MULTILINE,
)
SKILL_ENTRY = re.compile(r"^- (\S+?)(?:: (.*))?$", re.MULTILINE)
FIRST_BUNDLED = ("dataviz", "update-config")  # Claude Code lists its own skills last, with no other mark


class ClaudeCodeDialect(Dialect):
    skill, write, run = ("Skill", "skill"), ("Write", "file_path", "content"), ("Bash", "command")

    def call_mcp(self, server: str, tool: str, given: str | Json) -> Lookup:
        if (name := self.mcp.format(server=server, tool=tool)) in self.listings.splitlines():  # it is deferred
            yield ToolCall("ToolSearch", {"query": f"select:{name}"})
        return (yield from super().call_mcp(server, tool, given))

    @staticmethod
    def entries(text: str, known: Sequence[Skill]) -> Iterator[Entry]:
        for block in SKILL_LIST.findall(text):
            position, bundled = 0, False
            while match := SKILL_ENTRY.search(block, position):
                name, position = match[1], match.end()
                # A description keeps its line breaks, so one of its lines can look like an entry.
                for skill in known:
                    if match[2] and name in skill.names:
                        position = max(position, _end_of(skill.description, block, match.start(2)))
                description = block[match.start(2) : position] if match[2] else ""
                if name in FIRST_BUNDLED and description:
                    shown = description.removesuffix("…")
                    own = (skill.description for skill in known if name in skill.names)
                    bundled |= not any(each.startswith(shown) or shown.startswith(each) for each in own)
                yield Entry(name, description, bundled)


def _end_of(description: str, text: str, start: int) -> int:
    """Where the text stops following the description."""
    differences = (at for at, letter in enumerate(description, start) if text[at : at + 1] != letter)
    return next(differences, start + len(description))


def _effort_in(request: Json, job: Job) -> str | None:
    """No provider has `ultracode`, which is the effort `xhigh` with leave to run workflows."""
    sent: str | None = request.get("output_config", {}).get("effort")
    return "ultracode" if (sent, job.experiment.effort) == ("xhigh", "ultracode") else sent


def _model_id(job: Job) -> str:
    return job.account.model_id(job.model) if job.account else job.model


def _signed_in(job: Job) -> dict[str, str]:
    """The CLI asks each kind of account only for what it has, so it must know which one is behind the gateway."""
    kind, token = job.account.kind if job.account else "", job.grant.token
    if kind == "subscription":
        return {"CLAUDE_CODE_OAUTH_TOKEN": token, PLAN: job.env.get(PLAN, "max")}
    if kind not in ("bedrock", "vertex", "foundry"):
        return {"ANTHROPIC_AUTH_TOKEN": token}
    cloud, url = kind.upper(), GATEWAY_URL + "/v1" * (kind == "vertex")
    variables = {f"CLAUDE_CODE_USE_{cloud}": "1", f"ANTHROPIC_{cloud}_BASE_URL": url}
    if kind == "foundry":
        return variables | {"ANTHROPIC_FOUNDRY_API_KEY": token}
    place = {"ANTHROPIC_VERTEX_PROJECT_ID": "trial", "CLOUD_ML_REGION": "global"} if kind == "vertex" else {}
    return variables | place | {f"CLAUDE_CODE_SKIP_{cloud}_AUTH": "1", "ANTHROPIC_AUTH_TOKEN": token}


class ClaudeCode(CliAgent):
    packages = ("@anthropic-ai/claude-code",)
    default_model = "claude-sonnet-5"
    supports = CliAgent.supports | {"plugins", "effort"}
    skill_folders = (".claude/skills",)
    instructions_file = ".claude/CLAUDE.md"
    home_paths = (".claude", ".claude.json")
    reserved_variables = "CLAUDE_(CONFIG_DIR|ENV_FILE|CODE_USE_(BEDROCK|VERTEX|FOUNDRY|MANTLE)|CODE_OAUTH_TOKEN)"
    dialects = (ClaudeCodeDialect,)
    meanings: ClassVar = {"Bash": ("command", "command"), "Skill": ("skill", "skill"), "WebFetch": ("url", "url")}

    def provider(self, experiment: Experiment) -> str:
        return "anthropic"

    def output_limit(self, experiment: Experiment) -> int:
        named = re.search(r"-(\d)(?:-(\d)\b)?", str(experiment.model))
        version = (int(named[1]), int(named[2] or 0)) if named else (0, 0)
        return 128_000 if version >= (5, 5) else 64_000 if version >= (4, 6) else 32_000

    def argv(self, job: Job) -> Sequence[str]:
        argv = [f"{PROGRAMS}/claude", "--print", "--output-format", "stream-json", "--verbose"]
        argv += ["--dangerously-skip-permissions", "--model", _model_id(job), "--settings", json.dumps(SETTINGS)]
        if job.experiment.effort:
            argv += ["--effort", job.experiment.effort]
        for plugin in job.context.plugins:
            argv += ["--plugin-dir", f"{GIVEN}/plugins/{plugin.name}"]
        return [*argv, "--mcp-config", json.dumps({"mcpServers": job.servers})] if job.servers else argv

    def files(self, job: Job) -> dict[str, File]:
        # The CLI reads the same variables as code under test does, so its shell gets the other token back.
        shell = f"export ANTHROPIC_API_KEY={job.access.app_token}\nunset {' '.join(TOKEN_VARIABLES)}\n"
        return super().files(job) | {f"{GIVEN}/shell.sh": File(shell.encode())}

    def variables(self, job: Job) -> Mapping[str, str]:
        return {
            # Given an API key, it would first spend 17 s asking Anthropic for the settings of the key's organisation.
            "ANTHROPIC_API_KEY": "",
            **_signed_in(job),
            "CLAUDE_ENV_FILE": f"{GIVEN}/shell.sh",
            DIRECT: job.env.get(DIRECT, "1" if job.model.startswith("claude") else "0"),
            **dict.fromkeys(SWITCHES, "1"),
            **dict.fromkeys(MODEL_VARIABLES, _model_id(job)),
            **dict.fromkeys(MCP_WAITS, str(MCP_STARTUP_S * 1000)),
        }

    async def work(self, job: Job) -> int:
        require_effort(job, lambda request: _effort_in(request, job))
        return await super().work(job)

    def own_count(self, stdout: str) -> tuple[int, int] | None:
        usage = parse_object(stdout.strip().rpartition("\n")[2].encode()).get("usage", {})
        inputs = (usage.get(f"{kind}input_tokens", 0) for kind in ("", "cache_read_", "cache_creation_"))
        return (sum(inputs), usage["output_tokens"]) if "output_tokens" in usage else None

    def withholds(self, skill: Skill) -> Withheld | None:
        if str(skill.fields.get("disable-model-invocation")).lower() in ("true", "yes", "on", "1"):
            return Withheld(f"it sets `disable-model-invocation`. Remove that, or start the prompt with /{skill.name}")
        if skill.fields.get("paths"):
            return Withheld("it sets `paths`, and is listed only once the agent touches such a file", for_now=True)
        return None

    def lists_server(self, conversation: Conversation, prompt: str, server: str) -> bool | None:
        """Deferred tools are listed by name, one to a line."""
        deferred = re.search(rf"^mcp__{re.escape(server)}__[\w-]+$", conversation.listings(prompt), re.MULTILINE)
        return bool(deferred) or super().lists_server(conversation, prompt, server)

    def mcp_tool(self, job: Job, name: str) -> str | None:
        """A plugin's servers are not among the job's."""
        return name.removeprefix("mcp__").replace("__", "/", 1) if name.startswith("mcp__") else None

    def note(self, event: Json, job: Job) -> None:
        if event["type"] not in ("assistant", "user"):
            return
        for block in event["message"]["content"]:
            if block["type"] == "tool_use":
                self.note_call(job, block["id"], block["name"], block["input"])
            elif block["type"] == "tool_result":
                job.transcript.result(block["tool_use_id"], text_of(block.get("content")), bool(block.get("is_error")))
            elif block["type"] == "text" and event["type"] == "assistant" and not event.get("parent_tool_use_id"):
                job.transcript.say(block["text"])
