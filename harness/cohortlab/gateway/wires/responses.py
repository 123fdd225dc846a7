"""OpenAI's Responses API."""

import itertools
import json
from collections.abc import Iterator

from cohortlab.gateway.wires.base import Conversation, Exchange, Json, Reading, ToolCall, Turn, Wire, event, text_of


class Responses(Wire):
    provider = "openai"
    path = "/v1/responses(/compact)?"
    flavor = "responses"
    preamble = ("response.created", "response.queued", "response.in_progress")

    def output_limit(self, request: Json) -> int | None:
        return request.get("max_output_tokens")

    def read(self, request: Json) -> Conversation:
        conversation = Conversation(text_of(request.get("instructions")) + "\n")
        conversation.tools = _by_name(request.get("tools") or [])
        for item in items_of(request):
            kind = item.get("type", "message")
            if kind == "additional_tools":
                conversation.tools |= _by_name(item["tools"])
            elif kind.endswith("_call"):
                conversation.begun = True
                conversation.exchanges[str(item.get("call_id"))] = Exchange(str(item.get("name", kind)))
            elif kind.endswith("_output"):
                conversation.answer(item.get("call_id"), item.get("output") or json.dumps(item.get("tools", "")))
            elif item.get("role") == "assistant":
                conversation.begun = True
            elif kind == "message":
                conversation.hear(text_of(item))
        return conversation

    def absorb(self, reading: Reading, event: Json) -> None:
        self.absorb_whole(reading, event.get("response") or {})
        reading.finished |= event.get("type") in ("response.completed", "response.incomplete")

    def absorb_whole(self, reading: Reading, response: Json) -> None:
        reading.usage = response.get("usage") or reading.usage
        reading.error = response.get("error") or reading.error
        reading.tier |= self.tier(response)
        parts = (part for item in response.get("output") or () for part in item.get("content") or ())
        reading.refused |= any(part.get("type") == "refusal" for part in parts)
        reading.refused |= (response.get("incomplete_details") or {}).get("reason") == "content_filter"

    def body(self, turn: Turn) -> Json:
        item: Json
        if isinstance(call := turn.content, ToolCall):
            item = {"call_id": f"call_{turn.id}", **_call_item(call)}
        else:
            part: Json = {"type": "output_text", "text": turn.content, "annotations": []}
            item = {"type": "message", "role": "assistant", "content": [part]}
        return {
            "id": f"resp_{turn.id}",
            "object": "response",
            "created_at": 0,
            "status": "completed",
            "model": turn.model,
            "output": [{**item, "id": f"item_{turn.id}", "status": "completed"}],
            "usage": {
                "input_tokens": turn.input_tokens,
                "input_tokens_details": {"cached_tokens": 0},
                "output_tokens": turn.output_tokens,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": turn.input_tokens + turn.output_tokens,
            },
        }

    def events(self, turn: Turn) -> Iterator[bytes]:
        body, numbers = self.body(turn), itertools.count()
        (item,) = body["output"]
        place = {"item_id": item["id"], "output_index": 0}

        def numbered(kind: str, **fields: object) -> bytes:
            return event({"type": f"response.{kind}", "sequence_number": next(numbers), **fields})

        yield numbered("created", response={**body, "status": "in_progress", "output": [], "usage": None})
        if item["type"] == "message":
            (part,) = item["content"]
            yield numbered("output_item.added", output_index=0, item={**item, "content": []})
            yield numbered("content_part.added", **place, content_index=0, part={**part, "text": ""})
            yield numbered("output_text.delta", **place, content_index=0, delta=part["text"])
        else:
            yield numbered("output_item.added", output_index=0, item=item)
        yield numbered("output_item.done", output_index=0, item=item)
        yield numbered("completed", response=body)


class Search(Responses):
    """Codex's web search, for the models that take no hosted tools. Its answers state no usage."""

    path = "/v1/alpha/search"

    def uses_the_web(self, request: Json) -> bool:
        return True


def items_of(request: Json) -> list[Json]:
    given = request.get("input") or []
    return [{"role": "user", "content": given}] if isinstance(given, str) else list(given)


def _by_name(tools: list[Json]) -> dict[str, Json]:
    """A namespace's tools are listed beside it."""
    found = {}
    for tool in tools:
        found[str(tool.get("name", tool["type"]))] = tool
        found |= _by_name(tool.get("tools") or [])
    return found


def _call_item(call: ToolCall) -> Json:
    if call.name == "tool_search":
        return {"type": "tool_search_call", "execution": "client", "arguments": call.arguments}
    if call.raw is not None:
        return {"type": "custom_tool_call", "name": call.name, "input": call.raw}
    namespace = {"namespace": call.namespace} if call.namespace else {}
    return {"type": "function_call", "name": call.name, "arguments": json.dumps(call.arguments), **namespace}
