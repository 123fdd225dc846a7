"""Many streams over one container's attach connection. The other half is images/relay/relay.py.

What arrives here is untrusted: every length, stream and payload is checked, and memory stays bounded.
"""

import asyncio
import contextlib
import json
import struct
from collections import deque
from collections.abc import Callable
from typing import Any

from cohortlab.errors import InfraError, Reason

HEADER = struct.Struct("!IBI")
ENGINE_HEADER = struct.Struct("!B3xI")  # Docker's own framing of stdout and stderr
OPEN, DATA, STDERR, EOF, CLOSE, CREDIT, READY = range(7)
WINDOW = 2**20
CHUNK = 2**16
MAX_UNREAD = 4 * WINDOW  # an ended process's two pipes are flushed whatever the credit
MAX_STREAMS = 1024


class Stream:
    """One process or connection in the container."""

    def __init__(self, channel: Channel, number: int) -> None:
        self._channel, self._number = channel, number
        self._frames: deque[tuple[int, bytes]] = deque()
        self._unread = 0
        self._credit = WINDOW
        self._changed = asyncio.Event()
        self._ready = self._output_ended = False
        self.result: dict[str, Any] | None = None  # set once the stream is closed, by either side

    async def _until(self, condition: Callable[[], object]) -> None:
        while not condition():
            self._channel.raise_if_lost()
            self._changed.clear()
            await self._changed.wait()

    async def ready(self) -> bool:
        """Whether a connection was made."""
        await self._until(lambda: self._ready or self.result is not None)
        return self._ready

    async def read(self) -> tuple[int, bytes]:
        """The next DATA or STDERR frame; an empty payload at the end."""
        await self._until(lambda: self._frames or self._output_ended or self.result is not None)
        if not self._frames:
            return EOF, b""
        kind, data = self._frames.popleft()
        self._unread -= len(data)
        if self.result is None:
            self._channel.send(self._number, CREDIT, struct.pack("!I", len(data)))
        return kind, data

    async def write(self, data: bytes) -> None:
        for start in range(0, len(data), CHUNK):
            await self._until(lambda: self._credit > 0 or self.result is not None)
            if self.result is not None:
                return
            self._credit -= len(chunk := data[start : start + CHUNK])
            self._channel.send(self._number, DATA, chunk)

    def end_input(self) -> None:
        self._channel.send(self._number, EOF)

    async def flush(self) -> None:
        """Wait until the other end has taken all that was written."""
        await self._until(lambda: self._credit >= WINDOW or self.result is not None)

    async def wait(self) -> dict[str, Any]:
        await self._until(lambda: self.result is not None)
        return self.result or {}

    def close(self) -> None:
        """Drop a connection, or kill a process with its group."""
        if self.result is None:
            self._channel.send(self._number, CLOSE)
            self.receive(CLOSE, b"{}")

    def receive(self, kind: int, payload: bytes) -> None:
        if kind in (DATA, STDERR) and payload:
            self._frames.append((kind, payload))
            self._unread += len(payload)
            if self._unread > MAX_UNREAD:
                raise ValueError("data beyond the window")
        elif kind == CREDIT:
            self._credit = min(WINDOW, self._credit + struct.unpack("!I", payload)[0])
        elif kind == CLOSE:
            self.result = dict(json.loads(payload))
            del self._channel.streams[self._number]
        elif kind == EOF:
            self._output_ended = True
        elif kind == READY:
            self._ready = True
        else:
            raise ValueError(f"a frame of kind {kind}")
        self.wake()

    def wake(self) -> None:
        self._changed.set()


class Channel:
    def __init__(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, accept: Callable[[int, Stream], None]
    ) -> None:
        """`accept` is given the port and the stream of each connection made inside the container."""
        self._writer, self._accept = writer, accept
        self.streams: dict[int, Stream] = {}
        self._next = 1
        self._lost: str | None = None
        self._reading = asyncio.create_task(self._read(reader))

    def open(self, **request: object) -> Stream:
        self.raise_if_lost()
        number, self._next = self._next, self._next + 2
        stream = self.streams[number] = Stream(self, number)
        self.send(number, OPEN, json.dumps(request).encode())
        return stream

    def send(self, number: int, kind: int, payload: bytes = b"") -> None:
        if not self._writer.is_closing():
            self._writer.write(HEADER.pack(number, kind, len(payload)) + payload)

    def raise_if_lost(self) -> None:
        if self._lost is not None:
            raise InfraError(Reason.CONTAINER_LOST, self._lost)

    async def lost(self) -> None:
        """Wait until the container is gone."""
        await asyncio.wait([self._reading])

    def close(self) -> None:
        """The relay exits when its stdin closes, and the engine then removes the container."""
        self._reading.cancel()
        self._lose("the container was closed")

    def _lose(self, why: str) -> None:
        self._lost = self._lost or why
        self._writer.transport.abort()
        for stream in self.streams.values():
            stream.wake()

    async def _read(self, reader: asyncio.StreamReader) -> None:
        inbox, complaints = bytearray(), b""
        try:
            with contextlib.suppress(asyncio.IncompleteReadError, OSError):
                while True:
                    source, length = ENGINE_HEADER.unpack(await reader.readexactly(ENGINE_HEADER.size))
                    if length > WINDOW:
                        raise ValueError("an oversized block")
                    data = await reader.readexactly(length)
                    if source == 1:
                        inbox += data
                        self._dispatch(inbox)
                    else:
                        complaints = (complaints + data)[-500:]
            self._lose(f"the container ended early {complaints.decode(errors='replace')}".strip())
        except (ValueError, TypeError, KeyError, RecursionError, struct.error) as error:
            self._lose(f"the container's relay broke the protocol: {error}")

    def _dispatch(self, inbox: bytearray) -> None:
        while len(inbox) >= HEADER.size:
            number, kind, length = HEADER.unpack_from(inbox)
            if length > WINDOW:
                raise ValueError("an oversized frame")
            if len(inbox) < (end := HEADER.size + length):
                return
            payload = bytes(inbox[HEADER.size : end])
            del inbox[:end]
            if kind == OPEN:
                if number % 2 or number in self.streams or len(self.streams) >= MAX_STREAMS:
                    raise ValueError("a stream that it may not open")
                stream = self.streams[number] = Stream(self, number)
                self._accept(json.loads(payload)["port"], stream)
            elif number in self.streams:
                self.streams[number].receive(kind, payload)
