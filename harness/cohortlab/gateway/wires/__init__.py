"""The providers' protocols, one to a file."""

import json
import re
from typing import TYPE_CHECKING

from cohortlab.gateway.wires.base import Json, Turn, Wire
from cohortlab.gateway.wires.chat import Chat, Embeddings
from cohortlab.gateway.wires.clouds import BedrockMessages, VertexMessages
from cohortlab.gateway.wires.gemini import Gemini
from cohortlab.gateway.wires.messages import Messages
from cohortlab.gateway.wires.responses import Responses, Search

if TYPE_CHECKING:
    from aiohttp import web

WIRES: tuple[Wire, ...] = (
    Messages(),
    Chat(),
    Responses(),
    Gemini(),
    Embeddings(),
    BedrockMessages(),
    VertexMessages(),
    Search(),
)


def wire_for(path: str) -> Wire | None:
    return next((wire for wire in WIRES if re.fullmatch(wire.path, path)), None)


def respond(wire: Wire, path: str, request: Json, turn: Turn) -> web.Response:
    """A made-up turn, in the form that the request asked for."""
    from aiohttp import web

    if path.endswith(wire.counting):
        return web.json_response({"input_tokens": turn.input_tokens, "totalTokens": turn.input_tokens})
    if wire.streams(path, request):
        return web.Response(body=wire.stream(turn, request), content_type="text/event-stream")
    return web.Response(text=json.dumps(wire.body(turn)), content_type="application/json")
