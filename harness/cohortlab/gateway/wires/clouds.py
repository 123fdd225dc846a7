"""The forms in which the clouds' own clients, such as Claude Code, speak Anthropic's Messages API."""

import base64
import json
import struct
import zlib

from cohortlab.gateway.wires.base import Json
from cohortlab.gateway.wires.messages import Messages

EVENT_STREAM = "application/vnd.amazon.eventstream"


class BedrockMessages(Messages):
    cloud, stream_type, counting = "bedrock", EVENT_STREAM, "/count-tokens"
    path = r"/model/.+/(invoke|invoke-with-response-stream|count-tokens)"

    def model(self, path: str, request: Json) -> str:
        return path.removeprefix("/model/").rpartition("/")[0]

    def streams(self, path: str, request: Json) -> bool:
        return path.endswith("-stream")

    def framed(self, lines: bytes) -> bytes:
        return b"".join(_frame(line[5:].strip()) for line in lines.splitlines() if line.startswith(b"data:"))


class VertexMessages(Messages):
    cloud, counting = "vertex", "/count-tokens:rawPredict"
    path = r"/v1/projects/[^/]+/locations/[^/]+/publishers/anthropic/models/[^/]+:(rawPredict|streamRawPredict)"

    def model(self, path: str, request: Json) -> str:
        in_the_path = path.rpartition("/")[2].rpartition(":")[0]
        return super().model(path, request) if path.endswith(self.counting) else in_the_path


def _frame(data: bytes) -> bytes:
    """One message of AWS's event stream. botocore can read them, but not write them."""
    headers, payload = {":message-type": "event", ":event-type": "chunk"}, {"bytes": base64.b64encode(data).decode()}
    if error := json.loads(data).get("error"):
        headers = {":message-type": "exception", ":exception-type": str(error.get("type"))}
        payload = {"message": error.get("message")}
    head = b"".join(
        struct.pack(f">B{len(name)}sBH", len(name), name.encode(), 7, len(value.encode())) + value.encode()  # 7 is text
        for name, value in {**headers, ":content-type": "application/json"}.items()
    )
    body = json.dumps(payload).encode()
    lengths = struct.pack(">II", 16 + len(head) + len(body), len(head))
    message = lengths + struct.pack(">I", zlib.crc32(lengths)) + head + body
    return message + struct.pack(">I", zlib.crc32(message))
