"""Reading Cursor's protocol: protobuf messages in Connect's frames, and its errors."""

import base64
import contextlib
from collections.abc import AsyncIterator, Iterator

import aiohttp

from cohortlab.errors import InfraError, Reason
from cohortlab.gateway import faults
from cohortlab.gateway.meter import MAX_EVENT_BYTES, error_in
from cohortlab.gateway.wires.base import Json

MESSAGE, LAST = 0, 2  # a frame's flags; the last frame holds JSON

# Paths of field numbers. In a request to BidiAppend:
APPENDED_HEX, APPENDED = (1,), (4,)
# In the client's message that it holds:
RUN = (1,)
# In that run:
MODELS = ((3, 1), (9, 1), (18,))
# In a message from the server:
OUTPUT = ((1, 1), (1, 2), (1, 4), (1, 7))  # text, a tool call, thinking, part of a tool call
TOOL_STARTED, TOOL_COMPLETED = (1, 2, 1), (1, 3, 1)  # each the call's id
MODEL_CALL = (1, 2, 3)  # the id of the model call that asked for a tool
TURN_ENDED = (1, 14)
SUBAGENT_MODEL = (2, 28, 3)
WEB_USE = ((7, 2), (7, 9), (1, 2, 2, 18), (1, 2, 2, 24), (1, 2, 2, 37))  # asking leave to search or fetch, or starting

BY_DETAIL = {
    number: reason
    for reason, numbers in {
        Reason.BAD_KEY: (1, 2, 3, 6, 11, 18, 38, 42, 54, 65),
        Reason.NO_CREDIT: (9, 10, 23, 44, 45),
        Reason.UNKNOWN_MODEL: (5, 58, 61),
        Reason.RATE_LIMITED: (7, 8, 14, 22, 34, 41, 50, 51),
        Reason.PROVIDER_DOWN: (12, 13, 25, 56, 57, 59),
    }.items()
    for number in numbers  # of the enum aiserver.v1.ErrorDetails.Error
}
BY_CODE = {
    "unauthenticated": Reason.BAD_KEY,
    "permission_denied": Reason.BAD_KEY,
    "resource_exhausted": Reason.RATE_LIMITED,
    "invalid_argument": Reason.PROVIDER_REJECTED,
    "failed_precondition": Reason.PROVIDER_REJECTED,
    "unavailable": Reason.PROVIDER_DOWN,
    "internal": Reason.PROVIDER_DOWN,
}


def frame(flags: int, payload: bytes) -> bytes:
    return bytes([flags]) + len(payload).to_bytes(4) + payload


async def frames(stream: aiohttp.StreamReader) -> AsyncIterator[tuple[int, bytes]]:
    """Raises EOFError if the stream ends first, so stop at the last frame."""
    while True:
        head = await stream.readexactly(5)
        if head[0] not in (MESSAGE, LAST) or (size := int.from_bytes(head[1:])) > MAX_EVENT_BYTES:
            raise ValueError("not a plain frame")
        yield head[0], await stream.readexactly(size)


def find(message: bytes, *paths: tuple[int, ...]) -> list[bytes]:
    """Every string or message at these paths. Raises ValueError if this is not protobuf."""
    return [
        found
        for number, value in _fields(message)
        for first, *rest in paths
        if number == first and isinstance(value, bytes)
        for found in (find(value, tuple(rest)) if rest else [value])
    ]


def classify(status: int, body: Json) -> InfraError:
    """By Cursor's own detail where there is one, since a spent allowance and a rate limit share their code."""
    error = error_in(body) or body
    reason = BY_CODE.get(str(error.get("code")))
    with contextlib.suppress(AttributeError, LookupError, TypeError, ValueError):
        for detail in error["details"]:
            if detail["type"] == "aiserver.v1.ErrorDetails":
                number = dict(_fields(base64.b64decode(detail["value"] + "==")))[1]
                reason = BY_DETAIL.get(int(number), reason)
    usual = faults.classify(status, error, {})
    if usual.reason == Reason.UNKNOWN_MODEL:  # no address here names a model, so a 404 is about something else
        reason = reason or Reason.PROVIDER_REJECTED
    return InfraError(reason or usual.reason, str(usual))


def _fields(message: bytes) -> Iterator[tuple[int, bytes | int]]:
    at = 0
    while at < len(message):
        tag, at = _varint(message, at)
        if tag & 7 == 0:
            value, at = _varint(message, at)
            yield tag >> 3, value
        elif tag & 7 == 2:
            size, at = _varint(message, at)
            yield tag >> 3, message[at : at + size]
            at += size
        elif tag & 7 in (1, 5):
            at += 8 if tag & 7 == 1 else 4
        else:
            raise ValueError("not protobuf")


def _varint(message: bytes, start: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(message[start : start + 10]):
        value |= (byte & 127) << 7 * index
        if byte < 128:
            return value, start + index + 1
    raise ValueError("not protobuf")
