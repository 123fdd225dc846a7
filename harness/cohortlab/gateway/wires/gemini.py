"""Google's Gemini API."""

from collections.abc import Iterator

from cohortlab.gateway.wires.base import Conversation, Exchange, Json, Reading, ToolCall, Turn, Wire, event, text_of

BLOCKED = ("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII")


class Gemini(Wire):
    provider = "google"
    path = r"/v1(beta)?/models/[\w.-]+:(generateContent|streamGenerateContent|countTokens)"
    usage_key, counting = "usageMetadata", ":countTokens"

    def model(self, path: str, request: Json) -> str:
        return path.rpartition("/")[2].partition(":")[0]

    def streams(self, path: str, request: Json) -> bool:
        return path.endswith(":streamGenerateContent")

    def output_limit(self, request: Json) -> int | None:
        return int(request.get("generationConfig", {}).get("maxOutputTokens") or 0) or None

    def longest_answer(self, model: str) -> int:
        return 65_536

    def tier(self, fields: Json) -> dict[str, str]:
        """Vertex reports it as a kind of traffic."""
        named = str(fields.get("serviceTier") or fields.get("trafficType")).lower().rpartition("_")[2]
        return {"service_tier": named} if named in ("priority", "flex") else {}

    def uses_the_web(self, request: Json) -> bool:
        return any(
            kind.replace("_", "").lower() != "functiondeclarations"
            for tool in request.get("tools") or ()
            for kind in tool
        )

    def read(self, request: Json) -> Conversation:
        conversation = Conversation(text_of(request.get("systemInstruction")) + "\n")
        for tool in request.get("tools") or ():
            for function in tool.get("functionDeclarations", ()):
                schema = function.get("parametersJsonSchema") or function.get("parameters")
                conversation.tools[function["name"]] = {**function, "parameters": schema}
        answered = 0  # calls need not have ids, and their results come in order
        for content in request["contents"]:
            own = content.get("role") == "model"
            conversation.begun |= own
            for part in content["parts"]:
                if "functionCall" in part:
                    conversation.exchanges[str(len(conversation.exchanges))] = Exchange(part["functionCall"]["name"])
                elif "functionResponse" in part:
                    response = part["functionResponse"]["response"]
                    result = response.get("output") or response.get("error") or response
                    conversation.answer(answered, result, "error" in response)
                    answered += 1
                elif not own:
                    conversation.hear(text_of(part))
        return conversation

    def absorb(self, reading: Reading, event: Json) -> None:
        reading.usage = event.get(self.usage_key) or reading.usage
        reading.tier |= self.tier(reading.usage)
        endings = {candidate.get("finishReason") for candidate in event.get("candidates") or ()} - {None}
        reading.refused |= "blockReason" in event.get("promptFeedback", {}) or not endings.isdisjoint(BLOCKED)
        reading.finished |= bool(endings) or reading.refused

    def body(self, turn: Turn) -> Json:
        part: Json = {"text": turn.content}
        if isinstance(call := turn.content, ToolCall):
            part = {"functionCall": {"name": call.name, "args": call.arguments}}
        return {
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP", "index": 0}],
            "modelVersion": turn.model,
            self.usage_key: {
                "promptTokenCount": turn.input_tokens,
                "candidatesTokenCount": turn.output_tokens,
                "totalTokenCount": turn.input_tokens + turn.output_tokens,
            },
        }

    def events(self, turn: Turn) -> Iterator[bytes]:
        yield event(self.body(turn))
