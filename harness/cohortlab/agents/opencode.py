"""OpenCode, on any provider's protocol."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

from cohortlab.agents import (
    GATEWAY_URL,
    GIVEN,
    MCP_STARTUP_S,
    PROGRAMS,
    CliAgent,
    Experiment,
    File,
    Job,
    Json,
    XmlDialect,
)
from cohortlab.agents.base import PATIENCE_S
from cohortlab.agents.effort import require_effort
from cohortlab.gateway.providers import chosen_provider

SWITCHES = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "SHARE")
FRONTIER = re.compile(r"claude-|gemini-|gpt-[5-9]")  # these reason, and read images and PDFs
OUTPUT_TOKENS = 32_000  # the most that OpenCode asks of any model
OPENAI_OUTPUT_TOKENS = 128_000  # the part of the context window that OpenAI keeps from the input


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
    protocol = "responses"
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
        waits = dict.fromkeys(("headerTimeout", "chunkTimeout"), PATIENCE_S * 1000)
        url = f"{GATEWAY_URL}/v1beta" if provider == "google" else f"{GATEWAY_URL}/v1"
        gateway = {"options": {"baseURL": url, "apiKey": job.grant.token, **waits}}
        config = {
            "autoupdate": False,
            "share": "disabled",
            "permission": "allow",
            "small_model": f"{provider}/{job.model}",
            "provider": {provider: gateway},
            "mcp": {name: {**_server(server), "timeout": MCP_STARTUP_S * 1000} for name, server in job.servers.items()},
        }
        return {"OPENCODE_CONFIG_CONTENT": json.dumps(config), **{f"OPENCODE_DISABLE_{name}": "1" for name in SWITCHES}}

    async def work(self, job: Job) -> int:
        """With a model that its catalogue lacks, it ends before any request. Only then is the model described to it."""
        require_effort(job, lambda request: _effort_in(request, job))
        if not (code := await super().work(job)) or job.grant.ledger.calls or job.grant.monitor.ended.is_set():
            return code
        provider, path = self.provider(job.experiment), f"{GIVEN}/opencode.json"
        config = {"provider": {provider: {"models": {job.model: _description(provider, job)}}}}
        await job.container.put({path: File(json.dumps(config).encode())})
        for output in (job.stdout, job.stderr):
            output.data.clear()
        return await super().work(replace(job, env={**job.env, "OPENCODE_CONFIG": path}))

    def note(self, event: Json, job: Job) -> None:
        part = event.get("part", {})
        if event["type"] == "error":  # so that a trial which it never began says why
            job.stderr(f"{event['error']['data']['message']}\n".encode())
        elif event["type"] == "text":
            job.transcript.say(part["text"])
        elif event["type"] == "tool_use":
            call, state = part["callID"], part["state"]
            self.note_call(job, call, part["tool"], state["input"])
            job.transcript.result(call, state.get("output") or state.get("error", ""), state["status"] == "error")


def _description(provider: str, job: Job) -> Json:
    """What a customer's OpenCode would learn of a model from its online catalogue, as far as that is known here."""
    model: Json = {}
    if FRONTIER.match(job.model):
        model = {"reasoning": True, "modalities": {"input": ["text", "image", "pdf"], "output": ["text"]}}
        window = _context_window(provider, job.model)  # with 0, it compacts once the provider refuses a request
        model["limit"] = {"context": window, "output": OUTPUT_TOKENS}
        if provider == "openai" and window > OPENAI_OUTPUT_TOKENS:
            model["limit"]["input"] = window - OPENAI_OUTPUT_TOKENS
    if effort := job.experiment.effort:
        options = {
            "anthropic": {"effort": effort},
            "openai": {"reasoningEffort": effort, "reasoningSummary": "auto"},
            "google": {"thinkingConfig": {"thinkingLevel": effort, "includeThoughts": True}},
        }
        model["variants"] = {effort: options[provider]}
    return model


def _context_window(provider: str, model: str) -> int:
    from genai_prices.data_snapshot import get_snapshot

    try:
        return get_snapshot().find_provider_model(model, None, provider, None)[1].context_window or 0
    except LookupError:
        return 0


def _effort_in(request: Json, job: Job) -> str | None:
    """An older Claude or Gemini takes no effort. OpenCode gives it a budget for thinking, if it has one so named."""
    thinking = request.get("thinking") or request.get("generationConfig", {}).get("thinkingConfig") or {}
    named: str | None = (request.get("output_config") or request.get("reasoning") or {}).get("effort")
    has_budget = "budget_tokens" in thinking or "thinkingBudget" in thinking
    return named or thinking.get("thinkingLevel") or (job.experiment.effort if has_budget else None)


def _server(server: Json) -> Json:
    if "url" in server:
        return {"type": "remote", "url": server["url"], "oauth": False}
    return {"type": "local", "command": [server["command"]]}
