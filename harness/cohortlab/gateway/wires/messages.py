"""Anthropic's Messages API."""

import json
from collections.abc import Iterator

from cohortlab.gateway.wires.base import Conversation, Exchange, Json, Reading, ToolCall, Turn, Wire, event, text_of


class Messages(Wire):
    provider = "anthropic"
    path = "/v1/messages(/count_tokens)?"

    def output_limit(self, request: Json) -> int | None:
        return request.get("max_tokens")

    def read(self, request: Json) -> Conversation:
        conversation = Conversation(text_of(request.get("system")) + "\n")
        for tool in request.get("tools") or ():
            conversation.tools[tool.get("name")] = {**tool, "parameters": tool.get("input_schema")}
        for message in request["messages"]:
            own = message["role"] == "assistant"
            conversation.begun |= own
            content = message["content"]
            for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
                if block["type"] == "tool_use":
                    conversation.exchanges[block["id"]] = Exchange(block["name"])
                elif block["type"] == "tool_result":
                    conversation.answer(block["tool_use_id"], block.get("content"), bool(block.get("is_error")))
                elif not own:
                    conversation.hear(text_of(block))
        return conversation

    def absorb(self, reading: Reading, event: Json) -> None:
        usage = event.get("message", event).get("usage") or {}
        reading.usage |= {name: count for name, count in usage.items() if count is not None}  # running totals
        reading.tier = self.tier(reading.usage)
        reading.refused |= event.get("delta", event).get("stop_reason") == "refusal"
        reading.finished |= event.get("type") == "message_stop"

    def body(self, turn: Turn) -> Json:
        block: Json
        if isinstance(call := turn.content, ToolCall):
            block = {"type": "tool_use", "id": f"toolu_{turn.id}", "name": call.name, "input": call.arguments}
        else:
            block = {"type": "text", "text": turn.content}
        return {
            "id": f"msg_{turn.id}",
            "type": "message",
            "role": "assistant",
            "model": turn.model,
            "content": [block],
            "stop_reason": "tool_use" if isinstance(call, ToolCall) else "end_turn",
            "stop_sequence": None,
            "usage": {"input_tokens": turn.input_tokens, "output_tokens": turn.output_tokens},
        }

    def events(self, turn: Turn) -> Iterator[bytes]:
        body = self.body(turn)
        (block,) = body["content"]
        if block["type"] == "tool_use":
            empty = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        else:
            empty, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
        start: Json = {**body, "content": [], "stop_reason": None, "usage": {**body["usage"], "output_tokens": 1}}
        stop = {"stop_reason": body["stop_reason"], "stop_sequence": None}
        yield event({"type": "message_start", "message": start})
        yield event({"type": "content_block_start", "index": 0, "content_block": empty})
        yield event({"type": "content_block_delta", "index": 0, "delta": delta})
        yield event({"type": "content_block_stop", "index": 0})
        yield event({"type": "message_delta", "delta": stop, "usage": {"output_tokens": turn.output_tokens}})
        yield event({"type": "message_stop"})
