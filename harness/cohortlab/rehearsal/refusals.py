"""What the providers refuse, and so the scripted model does. A router has rules of its own, and gets none of these."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cohortlab.gateway.providers import provider_of
from cohortlab.gateway.wires.base import Json, Wire

FAMILY = re.compile(r"(claude|gemini|gpt)-.*")  # any other name may be that of a deployment
GPT = re.compile(r"gpt-(\d+)(?:\.(\d+))?")


class Refusal(NamedTuple):
    status: int
    error: Json


def refusal_of(wire: Wire, path: str, request: Json) -> Refusal | None:
    model = wire.model(path, request)
    if FAMILY.fullmatch(model) and provider_of(model, {}) != wire.provider:
        return Refusal(404, {"code": "model_not_found", "message": f"{wire.provider} has no model {model}."})
    rules = {"/v1/messages": _messages, "/v1/chat/completions": _chat, "/v1/responses": _responses}.get(path)
    message = rules and next(rules(model, request), None)
    return Refusal(400, {"type": "invalid_request_error", "message": message}) if message else None


def _messages(model: str, request: Json) -> Iterator[str]:
    if not request.get("max_tokens"):
        yield "max_tokens: Field required"
    if (request.get("thinking") or {}).get("budget_tokens", 0) >= request["max_tokens"]:
        yield "The budget for thinking must be less than max_tokens, which includes it."
    if (tools := request.get("tools")) and all(tool.get("defer_loading") for tool in tools):
        yield "At least one tool must not be deferred."


def _chat(model: str, request: Json) -> Iterator[str]:
    version = (int(named[1]), int(named[2] or 0)) if (named := GPT.match(model)) else (0, 0)
    effort = request.get("reasoning_effort") or ("medium" if version >= (5, 6) else "none")
    if version >= (5, 4) and request.get("tools") and effort != "none":
        yield f"{model} takes no tools on Chat Completions while it reasons. Use /v1/responses."
    if version >= (5, 0) and "max_tokens" in request:
        yield f"Unsupported parameter: {model} takes max_completion_tokens in place of max_tokens."


def _responses(model: str, request: Json) -> Iterator[str]:
    items = given if isinstance(given := request.get("input"), list) else []
    calls = {item.get("call_id") for item in items if item.get("type") == "function_call"}
    if calls - {item.get("call_id") for item in items if item.get("type") == "function_call_output"}:
        yield "A function_call has no output."
    if any("function" in tool for tool in request.get("tools") or ()):
        yield "Unknown parameter: a tool is in the form of Chat Completions."
