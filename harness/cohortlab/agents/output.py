"""Taking in an agent's output, of any size, in bounded memory."""

import contextlib
from collections.abc import Callable
from pathlib import Path

from cohortlab.gateway.meter import parse_object
from cohortlab.gateway.wires.base import Json
from cohortlab.sandbox.container import Capture

MAX_EVENT_BYTES = 16 * 2**20


class Log(Capture):
    def save(self, path: Path) -> None:
        if self.data:
            path.write_bytes(b"[earlier output was cut]\n" * self.truncated + self.data)


class JsonLines:
    """Calls `handle` with each line that is a JSON object. A line past the limit is dropped."""

    def __init__(self, handle: Callable[[Json], None]) -> None:
        self._handle = handle
        self._line = bytearray()

    def __call__(self, chunk: bytes) -> None:
        *ended, rest = chunk.split(b"\n")
        for part in ended:
            line, self._line = self._line + part, bytearray()
            if len(line) <= MAX_EVENT_BYTES and (event := parse_object(line.decode(errors="replace").encode())):
                with contextlib.suppress(AttributeError, LookupError, TypeError, ValueError):  # an unknown shape
                    self._handle(event)
        if len(self._line) <= MAX_EVENT_BYTES:
            self._line += rest
