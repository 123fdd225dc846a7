"""The providers' protocols, one to a file."""

import re

from cohortlab.gateway.wires.base import Wire
from cohortlab.gateway.wires.chat import Chat
from cohortlab.gateway.wires.messages import Messages
from cohortlab.gateway.wires.responses import Responses

WIRES: tuple[Wire, ...] = (Messages(), Chat(), Responses())
COUNTING = "/count_tokens"  # a free sibling of an endpoint


def wire_for(path: str) -> Wire | None:
    return next((wire for wire in WIRES if re.fullmatch(wire.path, path.removesuffix(COUNTING))), None)
