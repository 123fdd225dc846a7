"""What the providers' protocols have in common."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

Json = dict[str, Any]


@dataclass
class Exchange:
    """A tool call, and what came back."""

    name: str
    result: str = ""
    failed: bool = False


@dataclass
class Conversation:
    """A request, as the model sees it."""

    opening: str = ""  # all text before the model's first turn: instructions, listings and the prompt
    tools: dict[str, Json] = field(default_factory=dict)  # each has a `description` and `parameters`
    exchanges: dict[str, Exchange] = field(default_factory=dict)
    begun: bool = False
    heard: str = ""  # all text that is not the model's own, in order

    def __post_init__(self) -> None:
        self.heard = self.opening

    def listings(self, prompt: str) -> str:
        """What the agent itself tells the model that it has: its instructions and tools, without the prompt."""
        tools = (f"{name}: {tool.get('description', '')}" for name, tool in self.tools.items())
        return "\n".join([self.opening.replace(prompt, ""), *tools])

    def hear(self, text: str) -> None:
        """Add text that is not the model's own. Some agents follow a tool's result with its real content."""
        self.heard += f"{text}\n"
        if not self.begun:
            self.opening += f"{text}\n"
        elif self.exchanges:
            next(reversed(self.exchanges.values())).result += f"\n{text}"

    def answer(self, call_id: object, result: object, failed: bool = False) -> None:
        self.heard += f"{text_of(result)}\n"
        if exchange := self.exchanges.get(str(call_id)):
            exchange.result += text_of(result)
            exchange.failed = failed


@dataclass(frozen=True)
class ToolCall:
    """A model's request to use a tool."""

    name: str
    arguments: Json
    namespace: str | None = None
    raw: str | None = None  # the input of a tool that takes free text


@dataclass(frozen=True)
class Turn:
    """What a model says next."""

    id: str
    model: str
    content: str | ToolCall
    input_tokens: int
    output_tokens: int


@dataclass
class Reading:
    """What a response has told the gateway so far."""

    usage: Json = field(default_factory=dict)
    finished: bool = False
    error: Json | None = None
    refused: bool = False  # the model declined, or the provider's filter stopped it
    tier: dict[str, str] = field(default_factory=dict)  # what chose its price, by genai-prices' names


class Wire(ABC):
    """One protocol: the gateway reads its requests and responses, and the scripted model writes its responses."""

    provider: ClassVar[str]
    path: ClassVar[str]  # a regular expression
    flavor: ClassVar[str] = "default"  # genai-prices' name for the shape of its usage
    usage_key: ClassVar[str] = "usage"
    preamble: ClassVar[tuple[str, ...]] = ()  # the types of event that come before the provider agrees to answer
    cloud: ClassVar[str | None] = None  # the one kind of account whose clients speak it
    stream_type: ClassVar[str] = "text/event-stream"
    counting: ClassVar[str] = "/count_tokens"  # the end of the path at which tokens are counted, for nothing

    def model(self, path: str, request: Json) -> str:
        return str(request.get("model"))

    def streams(self, path: str, request: Json) -> bool:
        return bool(request.get("stream"))

    def uses_the_web(self, request: Json) -> bool:
        """Whether the provider is asked to search or fetch, or to call a remote MCP server, for the model."""
        kinds = (str(tool.get("type")) for tool in request.get("tools") or ())
        remote = request.get("mcp_servers") or "web_search_options" in request
        return bool(remote) or any(kind.startswith(("web_", "mcp")) for kind in kinds)

    def tier(self, fields: Json) -> dict[str, str]:
        """What a request asks for, or a response reports, that has a price of its own."""
        return {name: str(fields[name]) for name in ("service_tier", "speed", "inference_geo") if fields.get(name)}

    def longest_answer(self, model: str) -> int:
        """In tokens, where a request sets no limit."""
        return 16_384 if model.startswith("gpt-4o") else 32_768 if model.startswith("gpt-4") else 128_000

    def framed(self, lines: bytes) -> bytes:
        """Lines of server-sent events, as this protocol's clients read them."""
        return lines

    def absorb_whole(self, reading: Reading, response: Json) -> None:
        """Take in a response that is not streamed."""
        self.absorb(reading, response)

    @abstractmethod
    def output_limit(self, request: Json) -> int | None:
        """The most tokens that the request allows in its answer."""

    @abstractmethod
    def read(self, request: Json) -> Conversation: ...

    @abstractmethod
    def absorb(self, reading: Reading, event: Json) -> None:
        """Take in one event of a streamed response."""

    @abstractmethod
    def body(self, turn: Turn) -> Json: ...

    @abstractmethod
    def events(self, turn: Turn) -> Iterator[bytes]: ...

    def stream(self, turn: Turn, request: Json) -> bytes:
        """The events that this request asks for."""
        return b"".join(self.events(turn))


@dataclass(frozen=True)
class ModelRequest:
    """What a client asked of the gateway, less its token."""

    wire: Wire
    path: str
    query: Sequence[tuple[str, str]]
    headers: Mapping[str, str]  # by names in lower case
    body: bytes
    fields: Json

    @cached_property
    def model(self) -> str:
        return self.wire.model(self.path, self.fields)

    @property
    def streams(self) -> bool:
        return self.wire.streams(self.path, self.fields)

    @property
    def counts_tokens(self) -> bool:
        """Such a call is free, and is not a turn."""
        return self.path.endswith(self.wire.counting)


def text_of(content: object) -> str:
    """The text in a string, or in any nesting of lists and blocks."""
    if isinstance(content, list):
        return "\n".join(map(text_of, content))
    if isinstance(content, dict):
        return text_of(content.get("text") or content.get("content") or content.get("parts"))
    return content if isinstance(content, str) else ""


def event(data: Json) -> bytes:
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n".encode()
