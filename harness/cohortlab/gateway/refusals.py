"""What the providers refuse, and so the scripted model and the stand-in do."""

import itertools
import json
import math
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from cohortlab.gateway.providers import provider_of
from cohortlab.gateway.wires.base import Json, Wire, text_of
from cohortlab.gateway.wires.chat import inputs_of
from cohortlab.gateway.wires.responses import items_of

if TYPE_CHECKING:
    from aiohttp import web

FAMILY = re.compile(r"(claude|gemini|gpt|text-embedding)-.*")  # any other name may be that of a deployment
GPT = re.compile(r"gpt-(\d+)(?:\.(\d+))?")
ROLES = ("system", "developer", "user", "assistant", "tool", "function")
DIMENSIONS = {"text-embedding-3-small": 1536, "text-embedding-3-large": 3072, "text-embedding-ada-002": 0}
MAX_INPUTS, MAX_INPUT_TOKENS = 2048, 8192  # of an embeddings request


class Refusal(NamedTuple):
    status: int
    error: Json

    @classmethod
    def invalid(cls, message: str) -> Refusal:
        return cls(400, {"type": "invalid_request_error", "message": message})

    @classmethod
    def no_model(cls, provider: str, model: str) -> Refusal:
        return cls(404, {"code": "model_not_found", "message": f"{provider} has no model {model}."})

    def response(self) -> web.Response:
        from aiohttp import web

        body = {"type": "error", "error": self.error}
        return web.json_response(body, status=self.status, headers={"x-should-retry": "false"})


def refusal_of(wire: Wire, path: str, request: Json) -> Refusal | None:
    model = wire.model(path, request)
    if FAMILY.fullmatch(model):
        maker = "openai" if (embeds := model.startswith("text-")) else provider_of(model, {})
        if maker != wire.provider or embeds != (wire.flavor == "embeddings"):
            return Refusal.no_model(wire.provider, f"{model} at {path}")
    message = next(RULES[path](model, request), None) if path in RULES else None
    return Refusal.invalid(message) if message else None


def _messages(model: str, request: Json) -> Iterator[str]:
    if not request.get("max_tokens"):
        yield "max_tokens: Field required"
    if (request.get("thinking") or {}).get("budget_tokens", 0) >= request["max_tokens"]:
        yield "The budget for thinking must be less than max_tokens, which includes it."
    if (tools := request.get("tools")) and all(tool.get("defer_loading") for tool in tools):
        yield "At least one tool must not be deferred."
    if any(tool.get("type") in (None, "custom", "function") and "input_schema" not in tool for tool in tools or ()):
        yield "A tool needs an input_schema."
    if not (turns := [each for each in request["messages"] if each["role"] != "system"]):
        yield "At least one message is needed."
    waiting: set[str] = set()
    for role, messages in itertools.groupby(turns, lambda message: message["role"]):
        blocks = [block for each in messages if not isinstance(each["content"], str) for block in each["content"]]
        if role not in ("user", "assistant"):
            yield f"A message cannot have the role {role}."
        if {block["tool_use_id"] for block in blocks if block["type"] == "tool_result"} != waiting:
            yield "Each tool_use needs its tool_result in the next message, and each tool_result its tool_use."
        waiting = {block["id"] for block in blocks if block["type"] == "tool_use"}


def _chat(model: str, request: Json) -> Iterator[str]:
    version = (int(named[1]), int(named[2] or 0)) if (named := GPT.match(model)) else (0, 0)
    effort = request.get("reasoning_effort") or ("medium" if version >= (5, 6) else "none")
    if version >= (5, 4) and request.get("tools") and effort != "none":
        yield f"{model} takes no tools on Chat Completions while it reasons. Use /v1/responses."
    if version >= (5, 0) and "max_tokens" in request:
        yield f"Unsupported parameter: {model} takes max_completion_tokens in place of max_tokens."
    if any(tool.get("type") not in tool for tool in request.get("tools") or ()):
        yield "A tool needs a type, and its definition under that name."
    if not (messages := request["messages"]):
        yield "At least one message is needed."
    is_json = (request.get("response_format") or {}).get("type") == "json_object"
    if is_json and "json" not in text_of(messages).lower():
        yield "With the format json_object, the messages must hold the word JSON."
    waiting: set[str] = set()
    end: Json = {"role": "assistant"}
    for message in [*messages, end]:
        role, content = message["role"], message.get("content")
        if role not in ROLES:
            yield f"A message cannot have the role {role}."
        if not isinstance(content, str | list) and (content is not None or role not in ("assistant", "function")):
            yield f"A message's content is a text or a list of parts, and not {json.dumps(content)[:50]}."
        if role == "tool" and message.get("tool_call_id") not in waiting:
            yield "A tool message must answer one of the tool_calls of the assistant's message before it."
        if role != "tool" and waiting:
            yield "Each of an assistant's tool_calls needs a tool message right after it."
        waiting = (waiting - {message.get("tool_call_id")}) | {call["id"] for call in message.get("tool_calls") or ()}


def _responses(model: str, request: Json) -> Iterator[str]:
    calls, outputs = (
        {item.get("call_id") for item in items_of(request) if item.get("type") == kind}
        for kind in ("function_call", "function_call_output")
    )
    if calls - outputs:
        yield "A function_call has no output."
    if outputs - calls and not request.get("previous_response_id"):
        yield "A function_call_output has no function_call."
    if any(item.get("role") == "tool" for item in items_of(request)):
        yield "A message cannot have the role tool."
    if any("function" in tool for tool in request.get("tools") or ()):
        yield "Unknown parameter: a tool is in the form of Chat Completions."


def _embeddings(model: str, request: Json) -> Iterator[str]:
    inputs = inputs_of(request)
    if not 0 < len(inputs) <= MAX_INPUTS or not all(each and isinstance(each, str | list) for each in inputs):
        yield f"The input is 1 to {MAX_INPUTS} texts, and none of them may be empty."
    if any(len(each.split() if isinstance(each, str) else each) > MAX_INPUT_TOKENS for each in inputs):
        yield f"An input may have {MAX_INPUT_TOKENS} tokens at most."  # a word is at least one
    if (dimensions := request.get("dimensions")) is not None and not 0 < dimensions <= DIMENSIONS.get(model, math.inf):
        yield f"{model} cannot give {dimensions} dimensions."


RULES = {
    "/v1/messages": _messages,
    "/v1/chat/completions": _chat,
    "/v1/responses": _responses,
    "/v1/embeddings": _embeddings,
}
