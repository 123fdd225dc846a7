"""A deterministic stand-in for a provider, for the model calls of code under test.

It understands nothing, but its answers follow from their requests, so a grader can tell what the code sent.
"""

import base64
import functools
import json
import math
import operator
import re
import struct
import zlib
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from cohortlab.files import digest
from cohortlab.gateway.wires import respond
from cohortlab.gateway.wires.base import Conversation, Json, ToolCall, Turn, Wire
from cohortlab.gateway.wires.chat import Embeddings

if TYPE_CHECKING:  # graders import this module, and listing them should not load a server
    from aiohttp import web

MAX_KEPT_BYTES = 32 * 2**20
MAX_NUMBERS = 4_000_000  # in one embeddings response


@dataclass(frozen=True)
class ModelCall:
    """A request that the code under test made to the stand-in model, and what it was answered."""

    path: str
    request: Json
    text: str  # all that the model was told, tool results included
    answer: str | ToolCall | None  # None for embeddings


class StandIn:
    def __init__(self) -> None:
        self.calls: deque[ModelCall] = deque()
        self.reply: Callable[[ModelCall], str | ToolCall | None] = lambda call: None  # None keeps the usual answer
        self.delegate: Callable[[ModelCall, int], Awaitable[str | ToolCall | None]] | None = None  # a grader's own
        self._sizes: deque[int] = deque()
        self._kept = 0

    async def handle(self, wire: Wire, path: str, request: Json, size: int) -> "web.Response":
        from aiohttp import web

        if isinstance(wire, Embeddings):
            texts = [str(text) for text in given] if isinstance(given := request["input"], list) else [str(given)]
            await self._answer(ModelCall(path, request, "\n".join(texts), None), size)
            return web.json_response(_embeddings(request, texts))
        conversation = wire.read(request)
        call = ModelCall(path, request, conversation.heard.strip(), _usual_answer(conversation, request))
        answer = await self._answer(call, size) or ""
        turn = Turn(digest(request), wire.model(path, request), answer, size // 4, len(str(answer)) // 4)
        return respond(wire, path, request, turn)

    async def _answer(self, call: ModelCall, size: int) -> str | ToolCall | None:
        return await self.delegate(call, size) if self.delegate else self.answer_now(call, size)

    def answer_now(self, call: ModelCall, size: int) -> str | ToolCall | None:
        """The answer to a call that has the usual one, and is this many bytes long. The call is kept."""
        answer = None if call.answer is None else self.reply(call) or call.answer
        self._keep(ModelCall(call.path, call.request, call.text, answer), size)
        return answer

    def _keep(self, call: ModelCall, size: int) -> None:
        self.calls.append(call)
        self._sizes.append(size)
        self._kept += size
        while self._kept > MAX_KEPT_BYTES:
            self.calls.popleft()
            self._kept -= self._sizes.popleft()


def _usual_answer(conversation: Conversation, request: Json) -> str | ToolCall:
    """The tool that is demanded, or once the one that best fits the text; then JSON if asked for, or else an echo."""
    text, choice = " ".join(conversation.heard.split()), request.get("tool_choice")
    name = choice.get("function", choice).get("name") if isinstance(choice, dict) else None
    if not (name or conversation.exchanges or choice in ("none", {"type": "none"})):
        asked = set(_words(text))
        name = max(
            conversation.tools,
            key=lambda name: len(asked & set(_words(f"{name} {conversation.tools[name].get('description')}"))),
            default=None,
        )
    if name:
        return ToolCall(name, example(conversation.tools[name].get("parameters") or {"type": "object"}, text))
    echo = f"Stand-in answer {digest(text)[:8]}: {text}"
    form: Json = (
        request.get("response_format")
        or (request.get("text") or request.get("output_config") or {}).get("format")
        or {}
    )
    if schema := form.get("json_schema", form).get("schema"):
        return json.dumps(example(schema, echo))
    return json.dumps({"answer": echo}) if form.get("type") == "json_object" else echo


def example(schema: Json, text: str, root: Json | None = None, depth: int = 0) -> Any:
    """A value that fits a JSON schema, with `text` for its strings."""
    root = root or schema
    if depth > 6:
        return None
    if reference := schema.get("$ref"):
        return example(functools.reduce(operator.getitem, reference.split("/")[1:], root), text, root, depth + 1)
    if options := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return example(options[0], text, root, depth + 1)
    if "const" in schema or "enum" in schema:
        return schema.get("enum", [schema.get("const")])[0]
    kind = schema.get("type", "object" if "properties" in schema else "string")
    match str(kind[0] if isinstance(kind, list) else kind).lower():
        case "object":
            return {name: example(part, text, root, depth + 1) for name, part in schema.get("properties", {}).items()}
        case "array":
            return [example(schema.get("items", {}), text, root, depth + 1)]
        case "integer" | "number":
            return schema.get("minimum", 1)
        case "boolean":
            return True
    return text[-schema.get("maxLength", len(text)) :]


def embed(text: str, dimensions: int) -> list[float]:
    """Hashed word counts of length 1, so texts that share words lie close together."""
    vector = [0.0] * dimensions
    for word in _words(text) or [""]:
        vector[zlib.crc32(word.encode(errors="replace")) % dimensions] += 1
    length = math.hypot(*vector)
    return [value / length for value in vector]


def _embeddings(request: Json, texts: list[str]) -> Json:
    dimensions = int(request.get("dimensions") or (3072 if "large" in str(request.get("model")) else 1536))
    if not 0 < dimensions * len(texts) <= MAX_NUMBERS:
        raise ValueError("too many numbers")
    data = []
    for index, text in enumerate(texts):
        vector: list[float] | str = embed(text, dimensions)
        if request.get("encoding_format") == "base64":
            vector = base64.b64encode(struct.pack(f"<{dimensions}f", *vector)).decode()
        data.append({"object": "embedding", "index": index, "embedding": vector})
    tokens = sum(map(len, texts)) // 4
    usage = {"prompt_tokens": tokens, "total_tokens": tokens}
    return {"object": "list", "model": request.get("model"), "data": data, "usage": usage}


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())
