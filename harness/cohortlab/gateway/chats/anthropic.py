"""A conversation through Anthropic's SDK."""

import json
from collections.abc import Sequence

from cohortlab.gateway.chats.base import Chat, Cut, Reply, Result, ToolRequest
from cohortlab.gateway.wires.base import Json

MAX_OUTPUT_TOKENS = 32_000  # the API insists on a limit


class MessagesChat(Chat):
    library = "anthropic"

    async def _ask(self) -> Reply:
        client, opening = self.sdk.AsyncAnthropic(base_url=self.url, **self._settings), self.opening
        request: Json = {
            "model": self.model,
            "max_tokens": opening.limit or MAX_OUTPUT_TOKENS,
            "system": opening.system,
        }
        output: Json = {"effort": self.effort} if self.effort else {}
        if opening.schema and all(account.has_structured_output for account in self.grant.accounts.values()):
            output["format"] = {"type": "json_schema", "schema": opening.schema}
        elif opening.schema:
            request["system"] += f"\n\nAnswer with one JSON object alone, of this schema: {json.dumps(opening.schema)}"
        tools = [
            {"name": name, "description": tool["description"], "input_schema": tool["parameters"]}
            for name, tool in opening.tools.items()
        ]
        request |= {name: value for name, value in (("output_config", output), ("tools", tools)) if value}
        async with client.messages.stream(messages=self.messages, **request) as stream:
            kinds = {event.type async for event in stream}
            if "message_stop" not in kinds:
                raise Cut
            message = await stream.get_final_message()
        self.messages.append({"role": "assistant", "content": message.content})
        usage = message.usage
        cached = (usage.cache_read_input_tokens or 0) + (usage.cache_creation_input_tokens or 0)
        return Reply(
            "".join(block.text for block in message.content if block.type == "text"),
            [ToolRequest(each.id, each.name, each.input) for each in message.content if each.type == "tool_use"],
            (usage.input_tokens + cached, usage.output_tokens),
            message.stop_reason == "max_tokens",
            getattr(message.stop_details, "explanation", None),
        )

    def add_results(self, results: Sequence[Result]) -> None:
        blocks = [
            {"type": "tool_result", "tool_use_id": call.id, "content": text, "is_error": failed}
            for call, text, failed in results
        ]
        self.messages.append({"role": "user", "content": blocks})
