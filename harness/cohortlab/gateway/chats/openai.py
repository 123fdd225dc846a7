"""A conversation through OpenAI's SDK, on either of its APIs."""

import functools
from collections.abc import Sequence
from typing import Any

from cohortlab.gateway.chats.base import Chat, Cut, Reply, Result, ToolRequest, arguments_in
from cohortlab.gateway.wires.base import Json


class ResponsesChat(Chat):
    """Nothing is stored with the provider, so each answer's items go back whole, with the encrypted reasoning."""

    library = "openai"

    async def _ask(self) -> Reply:
        client, opening = self.sdk.AsyncOpenAI(base_url=f"{self.url}/v1", **self._settings), self.opening
        options: Json = {
            "reasoning": self.effort and {"effort": self.effort},
            "tools": [
                {"type": "function", "name": name, "strict": False, **tool} for name, tool in opening.tools.items()
            ],
            "text": opening.schema and {"format": {"type": "json_schema", **_form(opening.schema)}},
            "max_output_tokens": opening.limit,
            "include": [] if self.model.startswith("gpt-4") else ["reasoning.encrypted_content"],
        }
        request = {"model": self.model, "instructions": opening.system, "input": self.messages, **_given(options)}
        response, items = None, []
        async for event in await client.responses.create(**request, store=False, stream=True):
            if event.type == "response.output_item.done":
                items.append(event.item)
            elif event.type in ("response.completed", "response.incomplete"):
                response = event.response
        if not response:
            raise Cut
        self.messages += [item.to_dict(exclude_none=True) for item in items]
        parts = [part for item in items if item.type == "message" for part in item.content]
        calls = (item for item in items if item.type == "function_call")
        return Reply(
            "".join(part.text for part in parts if part.type == "output_text"),
            [ToolRequest(call.call_id, call.name, arguments_in(call.arguments)) for call in calls],
            response.usage and (response.usage.input_tokens, response.usage.output_tokens),
            getattr(response.incomplete_details, "reason", None) == "max_output_tokens",
            "".join(part.refusal for part in parts if part.type == "refusal") or None,
        )

    def add_results(self, results: Sequence[Result]) -> None:
        for call, text, failed in results:
            self.messages.append(
                {"type": "function_call_output", "call_id": call.id, "output": "Error: " * failed + text}
            )


class CompletionsChat(Chat):
    library = "openai"

    async def _ask(self) -> Reply:
        client, opening = self.sdk.AsyncOpenAI(base_url=f"{self.url}/v1", **self._settings), self.opening
        options: Json = {
            "reasoning_effort": self.effort,
            "tools": [{"type": "function", "function": {"name": name, **tool}} for name, tool in opening.tools.items()],
            "response_format": opening.schema and {"type": "json_schema", "json_schema": _form(opening.schema)},
            "max_completion_tokens": opening.limit,
        }
        messages = [{"role": "system", "content": opening.system}, *self.messages]
        create = functools.partial(
            client.chat.completions.create, model=self.model, messages=messages, **_given(options)
        )
        completion = await (create() if opening.schema else _streamed(create))  # some servers stream no schema
        message, ending, usage = completion.choices[0].message, completion.choices[0].finish_reason, completion.usage
        calls = [(call.id, call.function.name, call.function.arguments) for call in message.tool_calls or ()]
        record = [
            {"id": id, "type": "function", "function": {"name": name, "arguments": text}} for id, name, text in calls
        ]
        self.messages.append({"role": "assistant", "content": message.content, **_given({"tool_calls": record})})
        requests = [ToolRequest(id, name, arguments_in(text)) for id, name, text in calls]
        tokens = usage and (usage.prompt_tokens, usage.completion_tokens)
        return Reply(message.content or "", requests, tokens, ending == "length", message.refusal)

    def add_results(self, results: Sequence[Result]) -> None:
        for call, text, failed in results:
            self.messages.append({"role": "tool", "tool_call_id": call.id, "content": "Error: " * failed + text})


async def _streamed(create: Any) -> Any:
    from openai.lib.streaming.chat import ChatCompletionStreamState

    state: Any = ChatCompletionStreamState()
    finished = False
    async for chunk in await create(stream=True, stream_options={"include_usage": True}):
        state.handle_chunk(chunk)
        finished |= any(choice.finish_reason for choice in chunk.choices)
    if not finished:
        raise Cut
    return state.current_completion_snapshot


def _given(options: Json) -> Json:
    return {name: value for name, value in options.items() if value}


def _form(schema: Json) -> Json:
    return {"name": schema.get("title", "answer"), "schema": schema, "strict": True}
