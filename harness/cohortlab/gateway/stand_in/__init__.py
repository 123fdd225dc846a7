"""A deterministic stand-in for a provider, for the model calls of code under test.

It understands nothing, but its answers follow from their requests, so a grader can tell what the code sent. It refuses
what the real provider refuses, and notes what it is asked for that only the real one has.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cohortlab.files import digest
from cohortlab.gateway.refusals import Refusal, refusal_of
from cohortlab.gateway.stand_in import catalog
from cohortlab.gateway.stand_in.answers import usual_answer
from cohortlab.gateway.stand_in.embeddings import MAX_NUMBERS, dimensions_of, embeddings
from cohortlab.gateway.wires import respond
from cohortlab.gateway.wires.base import Json, ToolCall, Turn, Wire
from cohortlab.gateway.wires.chat import Embeddings, inputs_of
from cohortlab.gateway.wires.responses import Responses, items_of
from cohortlab.lab.models import StandInConfig

if TYPE_CHECKING:  # graders import this module, and listing them should not load a server
    from aiohttp import web

MAX_KEPT_BYTES = 32 * 2**20
MAX_GAPS = 20
HOSTED_TOOLS = ("web_", "mcp", "file_search", "code_interpreter", "code_execution", "image_generation")


@dataclass(frozen=True)
class ModelCall:
    """A request that the code under test made to the stand-in model, and what it was answered."""

    path: str
    request: Json
    text: str  # all that the model was told, tool results included
    answer: str | ToolCall | None  # None for embeddings


class StandIn:
    def __init__(self, config: StandInConfig | None = None, is_named: Callable[[str], bool] | None = None) -> None:
        """A model that `is_named` by the task exists, whether or not a provider lists it."""
        self.calls: deque[ModelCall] = deque()
        self.reply: Callable[[ModelCall], str | ToolCall | None] = lambda call: None  # None keeps the usual answer
        self.delegate: Callable[[ModelCall, int], Awaitable[str | ToolCall | None]] | None = None  # a grader's own
        self.gaps: list[str] = []
        self._config, self._is_named = config or StandInConfig(), is_named
        self._responses: dict[str, list[Json]] = {}  # each with all that led up to it
        self._sizes: deque[int] = deque()
        self._kept = self._stored = 0

    async def handle(self, wire: Wire, path: str, request: Json, size: int) -> web.Response:
        from aiohttp import web

        if gap := next(self._lacks(wire, request), None):
            return self._gap(gap)
        whole = request
        if isinstance(wire, Responses) and (earlier := request.get("previous_response_id")):
            if earlier not in self._responses:
                return Refusal.invalid(f"There is no earlier response with the id {earlier}.").response()
            whole = {**request, "input": self._responses[earlier] + items_of(request), "previous_response_id": None}
        if refusal := refusal_of(wire, path, whole) or await asyncio.to_thread(self._unknown_model, wire, path, whole):
            return refusal.response()
        if isinstance(wire, Embeddings):
            texts = list(map(str, inputs_of(request)))
            await self._answer(ModelCall(path, request, "\n".join(texts), None), size)
            return web.json_response(await asyncio.to_thread(embeddings, request, texts, self._config.embeddings))
        conversation = wire.read(whole)
        call = ModelCall(path, request, conversation.heard.strip(), usual_answer(conversation, request))
        answer = await self._answer(call, size) or ""
        turn = Turn(digest(whole), wire.model(path, request), answer, size // 4, len(str(answer)) // 4)
        if isinstance(wire, Responses) and request.get("store") is not False:
            self._store(wire.body(turn), whole, size)
        return respond(wire, path, request, turn)

    async def elsewhere(self, provider: str, method: str, path: str) -> web.Response:
        """The answer at an endpoint that the stand-in does not have."""
        if await asyncio.to_thread(catalog.has_endpoint, provider, method, path):
            return self._gap(f"{method} {path}")
        return Refusal(404, {"type": "not_found_error", "message": f"There is no {method} {path}."}).response()

    def _lacks(self, wire: Wire, request: Json) -> Iterator[str]:
        if isinstance(wire, Embeddings):
            if dimensions_of(request) * len(inputs := inputs_of(request)) > MAX_NUMBERS:
                yield f"embeddings of more than {MAX_NUMBERS:,} numbers at once"
            if self._config.embeddings and not all(isinstance(each, str) for each in inputs):
                yield "embeddings of tokens in place of text"
        kinds = [str(tool.get("type")) for tool in request.get("tools") or ()]
        yield from (f"the hosted tool {kind}" for kind in kinds if kind.startswith(HOSTED_TOOLS))
        asked = ("audio", "logprobs", "mcp_servers", "web_search_options")
        yield from (f"the parameter {name}" for name in asked if request.get(name) not in (None, False, []))
        if (request.get("n") or 1) > 1:
            yield "several choices in one answer"
        if request.get("previous_response_id") and self._stored > MAX_KEPT_BYTES:
            yield f"more than {MAX_KEPT_BYTES >> 20} MB of earlier responses"

    def _gap(self, what: str) -> web.Response:
        if (gap := f"the stand-in model lacks {what[:200]}") not in self.gaps and len(self.gaps) < MAX_GAPS:
            self.gaps.append(gap)
        return Refusal(501, {"type": "stand_in_gap", "message": f"The real provider has this, but {gap}."}).response()

    def _unknown_model(self, wire: Wire, path: str, request: Json) -> Refusal | None:
        model = wire.model(path, request)
        if model in self._config.models or catalog.has_model(wire.provider, model):
            return None
        return None if self._is_named and self._is_named(model) else Refusal.no_model(wire.provider, model)

    def _store(self, response: Json, request: Json, size: int) -> None:
        self._stored += size
        if self._stored <= MAX_KEPT_BYTES:
            self._responses[response["id"]] = items_of(request) + response["output"]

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
