"""Reads a response as it streams past, for its usage and for whether it ended as it should."""

import contextlib
import json

from cohortlab.gateway.wires.base import Json, Reading, Wire

KEEP_ALIVE = ("ping", "keepalive")
MAX_EVENT_BYTES = 64 * 2**20


class Meter:
    def __init__(self, wire: Wire) -> None:
        self.wire = wire
        self.reading = Reading()
        self.size = 0  # of the answer's data, without any preamble or error
        self.events = 0  # apart from those that only keep the connection alive
        self._partial = bytearray()
        self._data: list[bytes] = []

    @property
    def turned_away(self) -> bool:
        """An error came before any of the answer. The provider charges nothing for that, whatever its status."""
        return bool(self.reading.error) and not (self.size or self.reading.usage)

    def feed(self, chunk: bytes) -> bytes:
        """Take in any slice of an event stream, and return the lines that it completes."""
        if (end := chunk.rfind(b"\n") + 1) == 0:
            self._partial += chunk
            if len(self._partial) > MAX_EVENT_BYTES:
                raise ValueError("an event is too large")
            return b""
        lines, self._partial = bytes(self._partial + chunk[:end]), bytearray(chunk[end:])
        for line in lines.splitlines():
            if line.startswith(b"data:"):
                self._data.append(line[5:])
            elif not line and self._data:
                self._absorb(b"\n".join(self._data))
                self._data = []
        return lines

    def end(self) -> bytes:
        """The last line, where the stream did not close it."""
        rest = bytes(self._partial)
        self.feed(b"\n\n")
        return rest

    def whole(self, body: bytes) -> None:
        """Take in a response that is not streamed."""
        if response := parse_object(body):
            self.reading = Reading(finished=True, error=error_in(response))
            with contextlib.suppress(AttributeError, TypeError):
                self.wire.absorb_whole(self.reading, response)
        self.size = 0 if self.reading.error else len(body)

    def _absorb(self, data: bytes) -> None:
        if event := parse_object(data):
            self.reading.error = error_in(event) or self.reading.error
            with contextlib.suppress(AttributeError, TypeError):  # an event of a shape that holds no usage
                self.wire.absorb(self.reading, event)
        self.events += event.get("type") not in KEEP_ALIVE
        if not self.reading.error and event.get("type") not in self.wire.preamble:
            self.size += len(data)


def parse_object(data: bytes) -> Json:
    """The JSON object in `data`, or an empty one."""
    try:
        value = json.loads(data)
    except ValueError, RecursionError:
        return {}
    return value if isinstance(value, dict) else {}


def error_in(response: Json) -> Json | None:
    error = response.get("error") or (response if response.get("type") == "error" else None)
    return error if error is None or isinstance(error, dict) else {"message": str(error)}
