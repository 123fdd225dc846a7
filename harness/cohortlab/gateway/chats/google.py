"""A conversation with Gemini. Its API is plain enough to need no SDK."""

from collections.abc import Sequence

from cohortlab.gateway.chats.base import Chat, Cut, Refused, Reply, Result, ToolRequest
from cohortlab.gateway.meter import parse_object
from cohortlab.gateway.wires.base import Json


class GeminiChat(Chat):
    library = "httpx2"

    async def _ask(self) -> Reply:
        events = await self._events()
        candidates = [candidate for event in events for candidate in event.get("candidates") or ()]
        ending = next((each["finishReason"] for each in candidates if each.get("finishReason")), None)
        blocked = next((each for event in events if (each := event.get("promptFeedback", {}).get("blockReason"))), None)
        if not (ending or blocked):
            raise Cut
        parts = [part for each in candidates for part in each.get("content", {}).get("parts") or ()]
        self.messages.append({"role": "model", "parts": parts})  # whole, for their thought signatures
        calls, usage = (
            [part["functionCall"] for part in parts if "functionCall" in part],
            events[-1].get("usageMetadata"),
        )
        return Reply(
            "".join(part.get("text", "") for part in parts if not part.get("thought")),
            [
                ToolRequest(call.get("id") or f"#{len(self.messages)}.{number}", call["name"], call.get("args") or {})
                for number, call in enumerate(calls)
            ],
            (usage["promptTokenCount"], usage["totalTokenCount"] - usage["promptTokenCount"]) if usage else None,
            ending == "MAX_TOKENS",
            blocked or ending,
        )

    async def _events(self) -> list[Json]:
        opening = self.opening
        config: Json = {"maxOutputTokens": opening.limit} if opening.limit else {}
        if opening.schema:
            config |= {"responseMimeType": "application/json", "responseJsonSchema": opening.schema}
        if self.effort:
            config["thinkingConfig"] = {"thinkingLevel": self.effort}
        functions = [
            {"name": name, "description": tool["description"], "parametersJsonSchema": tool["parameters"]}
            for name, tool in opening.tools.items()
        ]
        request = {
            "systemInstruction": {"parts": [{"text": opening.system}]},
            "contents": [{"role": "user", "parts": [{"text": opening.prompt}]}, *self.messages[1:]],
            "generationConfig": config,
            **({"tools": [{"functionDeclarations": functions}]} if functions else {}),
        }
        url = f"{self.url}/v1beta/models/{self.model}:streamGenerateContent?alt=sse"
        answer = await self.http.post(url, json=request, timeout=None)
        if answer.status_code != 200:
            raise Refused(f"Error code: {answer.status_code} - {answer.text}")
        return [parse_object(line[5:]) for line in answer.content.splitlines() if line.startswith(b"data:")]

    def add_results(self, results: Sequence[Result]) -> None:
        """An id goes back only if it was the model's own."""
        answers = [
            {"name": call.name, "response": {"error" if failed else "output": text}}
            | ({} if call.id.startswith("#") else {"id": call.id})
            for call, text, failed in results
        ]
        self.messages.append({"role": "user", "parts": [{"functionResponse": each} for each in answers]})
