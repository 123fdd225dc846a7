"""One conversation, through either SDK."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cohortlab.agents.api.tools import Tool
from cohortlab.gateway.wires.base import Json
from cohortlab.lab.models import Experiment

MAX_OUTPUT_TOKENS = 32_000


@dataclass(frozen=True)
class ToolRequest:
    id: str
    name: str
    arguments: Json | None  # None where the model wrote something else


class Cut(Exception):
    """The stream ended before its last event."""


class Chat(ABC):
    def __init__(
        self, client: Any, experiment: Experiment, system: str, prompt: str, tools: Mapping[str, Tool]
    ) -> None:
        self.client, self.experiment, self.system, self.tools = client, experiment, system, tools
        self.messages: list[Json] = [{"role": "user", "content": prompt}]

    @abstractmethod
    async def ask(self) -> tuple[str, list[ToolRequest]]:
        """What the model says next, and the tools that it asks for."""

    @abstractmethod
    def add_results(self, results: Sequence[tuple[str, str, bool]]) -> None:
        """Each is a call's id, its output, and whether it failed."""


class AnthropicChat(Chat):
    async def ask(self) -> tuple[str, list[ToolRequest]]:
        options: Json = {"output_config": {"effort": self.experiment.effort}} if self.experiment.effort else {}
        if self.tools:
            options["tools"] = [
                {"name": name, "description": tool.description, "input_schema": tool.parameters}
                for name, tool in self.tools.items()
            ]
        request = {"model": self.experiment.model, "max_tokens": MAX_OUTPUT_TOKENS, "system": self.system, **options}
        async with self.client.messages.stream(messages=self.messages, **request) as stream:
            message = await stream.get_final_message()
        self.messages.append({"role": "assistant", "content": message.content})
        text = "".join(block.text for block in message.content if block.type == "text")
        return text, [
            ToolRequest(each.id, each.name, each.input) for each in message.content if each.type == "tool_use"
        ]

    def add_results(self, results: Sequence[tuple[str, str, bool]]) -> None:
        blocks = [
            {"type": "tool_result", "tool_use_id": id, "content": text, "is_error": failed}
            for id, text, failed in results
        ]
        self.messages.append({"role": "user", "content": blocks})


class OpenAiChat(Chat):
    async def ask(self) -> tuple[str, list[ToolRequest]]:
        from openai.lib.streaming.chat import ChatCompletionStreamState

        options: Json = {"reasoning_effort": self.experiment.effort} if self.experiment.effort else {}
        if self.tools:
            options["tools"] = [
                {
                    "type": "function",
                    "function": {"name": name, "description": tool.description, "parameters": tool.parameters},
                }
                for name, tool in self.tools.items()
            ]
        messages = [{"role": "system", "content": self.system}, *self.messages]
        options |= {"stream": True, "stream_options": {"include_usage": True}}
        state: Any = ChatCompletionStreamState()
        seen = False
        async for chunk in await self.client.chat.completions.create(
            model=self.experiment.model, messages=messages, **options
        ):
            state.handle_chunk(chunk)
            seen |= any(choice.finish_reason for choice in chunk.choices)
        if not seen:
            raise Cut
        message = state.current_completion_snapshot.choices[0].message
        calls = [(call.id, call.function.name, call.function.arguments) for call in message.tool_calls or ()]
        record = [
            {"id": id, "type": "function", "function": {"name": name, "arguments": text}} for id, name, text in calls
        ]
        self.messages.append(
            {"role": "assistant", "content": message.content, **({"tool_calls": record} if calls else {})}
        )
        return message.content or "", [ToolRequest(id, name, _arguments(text)) for id, name, text in calls]

    def add_results(self, results: Sequence[tuple[str, str, bool]]) -> None:
        for id, text, failed in results:
            self.messages.append({"role": "tool", "tool_call_id": id, "content": f"Error: {text}" if failed else text})


def _arguments(text: str | None) -> Json | None:
    try:
        return dict(json.loads(text or "{}"))
    except (ValueError, TypeError):
        return None
