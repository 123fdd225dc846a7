"""OpenAI's Chat Completions API, which most local servers and routers speak too, and its Embeddings API."""

import json
from collections.abc import Iterator

from cohortlab.gateway.wires.base import Conversation, Exchange, Json, Reading, ToolCall, Turn, Wire, event, text_of


class Chat(Wire):
    provider = "openai"
    path = "/v1/chat/completions"
    flavor = "chat"

    def output_limit(self, request: Json) -> int | None:
        limit = request.get("max_completion_tokens") or request.get("max_tokens")
        return int(limit) * int(request.get("n") or 1) if limit else None

    def read(self, request: Json) -> Conversation:
        functions = [tool["function"] for tool in request.get("tools") or () if "function" in tool]
        conversation = Conversation(tools={function["name"]: function for function in functions})
        for message in request["messages"]:
            if message["role"] == "assistant":
                conversation.begun = True
                for call in message.get("tool_calls") or ():
                    conversation.exchanges[call["id"]] = Exchange(call["function"]["name"])
            elif message["role"] == "tool":
                conversation.answer(message["tool_call_id"], message.get("content"))
            else:
                conversation.hear(text_of(message.get("content")))
        return conversation

    def absorb(self, reading: Reading, event: Json) -> None:
        reading.usage = event.get("usage") or reading.usage
        reading.tier |= self.tier(event)
        for choice in event.get("choices") or ():
            reading.finished |= bool(choice.get("finish_reason"))
            said = choice.get("delta") or choice.get("message") or {}
            reading.refused |= bool(said.get("refusal")) or choice.get("finish_reason") == "content_filter"

    def body(self, turn: Turn) -> Json:
        message: Json = {"role": "assistant", "content": turn.content}
        if isinstance(call := turn.content, ToolCall):
            function = {"name": call.name, "arguments": json.dumps(call.arguments)}
            calls = [{"index": 0, "id": f"call_{turn.id}", "type": "function", "function": function}]
            message |= {"content": None, "tool_calls": calls}
        finish = "tool_calls" if "tool_calls" in message else "stop"
        return {
            "id": f"chatcmpl-{turn.id}",
            "object": "chat.completion",
            "created": 0,
            "model": turn.model,
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": {
                "prompt_tokens": turn.input_tokens,
                "completion_tokens": turn.output_tokens,
                "total_tokens": turn.input_tokens + turn.output_tokens,
            },
        }

    def events(self, turn: Turn) -> Iterator[bytes]:
        body = self.body(turn)
        (choice,) = body["choices"]
        chunk = {**body, "object": "chat.completion.chunk", "usage": None}
        yield event({**chunk, "choices": [{"index": 0, "delta": choice["message"], "finish_reason": None}]})
        yield event({**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]})
        yield event({**chunk, "choices": [], "usage": body["usage"]})
        yield b"data: [DONE]\n\n"

    def stream(self, turn: Turn, request: Json) -> bytes:
        """Code that did not ask for the usage may take it that every chunk has a choice."""
        *chunks, usage, done = self.events(turn)
        return b"".join([*chunks, usage if (request.get("stream_options") or {}).get("include_usage") else b"", done])


class Embeddings(Chat):
    """There is no conversation here and no stream, only usage to meter."""

    path = "/v1/embeddings"
    flavor = "embeddings"

    def output_limit(self, request: Json) -> int | None:
        return 1

    def read(self, request: Json) -> Conversation:
        return Conversation()


def inputs_of(request: Json) -> list[str | list[int]]:
    """Each is a text, or a list of tokens."""
    given = request["input"]
    return [given] if isinstance(given, str) or (given and isinstance(given[0], int)) else list(given)
