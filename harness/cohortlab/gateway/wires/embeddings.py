"""OpenAI's Embeddings API, which only code under test calls."""

from collections.abc import Iterator

from cohortlab.gateway.wires.base import Conversation, Json, Reading, Turn, Wire


class Embeddings(Wire):
    """There is no conversation here and no stream, only usage to meter."""

    provider = "openai"
    path = "/v1/embeddings"
    flavor = "embeddings"

    def output_limit(self, request: Json) -> int | None:
        return 1

    def read(self, request: Json) -> Conversation:
        return Conversation()

    def absorb(self, reading: Reading, event: Json) -> None:
        raise TypeError("embeddings are not streamed")

    def body(self, turn: Turn) -> Json:
        raise TypeError("embeddings are not turns")

    def events(self, turn: Turn) -> Iterator[bytes]:
        raise TypeError("embeddings are not streamed")
