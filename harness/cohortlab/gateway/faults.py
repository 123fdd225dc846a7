"""Naming a provider's error from its status and its typed fields, and how long to wait before another try."""

import contextlib
import email.utils
import random
import re
import time
from collections.abc import Mapping

from cohortlab.errors import InfraError, Reason
from cohortlab.gateway.wires.base import Json

MAX_TRIES = 7
MAX_WAIT_S = 120
# A longer silence is the provider's doing: it is not timed, and an agent that hangs up on it is not scored.
GAVE_UP_S = 10
BY_CODE = {
    "insufficient_quota": Reason.NO_CREDIT,
    "billing_error": Reason.NO_CREDIT,
    "billing_hard_limit_reached": Reason.NO_CREDIT,
    "model_not_found": Reason.UNKNOWN_MODEL,
    "invalid_api_key": Reason.BAD_KEY,
    "rate_limit_exceeded": Reason.RATE_LIMITED,
}
# Some errors come as a plain 400. Only a message's opening counts, because the rest may quote the request.
BY_OPENING = {
    "Your credit balance is too low": Reason.NO_CREDIT,
    "You have reached your specified": Reason.NO_CREDIT,
    "API key not valid": Reason.BAD_KEY,
}
OVERFLOW_CODES = frozenset({"context_length_exceeded", "exceed_context_size_error", "request_too_large"})
OVERFLOW_OPENINGS = (
    "prompt is too long",
    "input length and `max_tokens` exceed",
    "The input token count",
    "This model's maximum context length",
    "This endpoint's maximum context length",
)
# A 400 says what is wrong with the content, or only where in the conversation, and then the client may be at fault.
BAD_CONTENT = re.compile(
    r"image|\bpdf\b|\bdocument\b|base64|surrogate|utf-?8|string too long|above_max_length"
    r"|content.(polic|filter)|invalid_prompt|usage polic",
    re.IGNORECASE,
)
IN_THE_CONVERSATION = re.compile(r"^(messages|input|contents)[.\[:]|\b(messages|input|contents)\[\d")
BAD_WORDING = re.compile(r"extra inputs|field required|(unknown|unrecognized|unsupported) (param|request|name)", re.I)
OF_THE_PROTOCOL = re.compile(r"thinking|signature|reasoning|cache_control|tool_use|tool_call|\brole\b|input tag", re.I)
BY_STATUS = {
    401: Reason.BAD_KEY,
    402: Reason.NO_CREDIT,
    403: Reason.BAD_KEY,
    404: Reason.UNKNOWN_MODEL,
    408: Reason.PROVIDER_DOWN,
    409: Reason.PROVIDER_DOWN,
    429: Reason.RATE_LIMITED,
}


def is_overflow(status: int, error: Json) -> bool:
    """The conversation outgrew the model's window. That is the agent's own doing, and so no fault."""
    codes = {str(error.get("code")), str(error.get("type"))}
    return status == 413 or bool(codes & OVERFLOW_CODES) or str(error.get("message")).startswith(OVERFLOW_OPENINGS)


def is_about_the_content(status: int, error: Json) -> bool:
    """The provider refuses something that the agent put into the conversation, such as an image that it cannot read."""
    said = [str(error.get(part) or "")[:500] for part in ("message", "param", "code")]

    def says(pattern: re.Pattern[str]) -> bool:
        return any(map(pattern.search, said))

    is_content = says(BAD_CONTENT) or (says(IN_THE_CONVERSATION) and not says(OF_THE_PROTOCOL))
    return status in (400, 422) and is_content and not says(BAD_WORDING)


def classify(status: int, error: Json, known_good: bool = False) -> InfraError:
    """A status of 200 is that of a response which turned into an error after it began.

    Once the key and the model are `known_good`, a bare 403 or 404 is about something else in the request.
    """
    message = str(error.get("message", ""))
    otherwise = (
        Reason.STREAM_CUT if status == 200 else Reason.PROVIDER_DOWN if status >= 500 else Reason.PROVIDER_REJECTED
    )
    reason = (
        BY_CODE.get(str(error.get("code")))
        or BY_CODE.get(str(error.get("type")))
        or next((reason for opening, reason in BY_OPENING.items() if message.startswith(opening)), None)
        or (otherwise if known_good and status in (403, 404) else BY_STATUS.get(status, otherwise))
    )
    return InfraError(reason, f"the provider answered {status}: {message[:300]}".removesuffix(": "))


def backoff(tries: int, headers: Mapping[str, str]) -> float:
    """Seconds to wait after this many tries: what the provider asks for, or else about 1, 2, 4 and so on."""
    asked = headers.get("retry-after", "")
    for read in (float, lambda date: email.utils.parsedate_to_datetime(date).timestamp() - time.time()):
        with contextlib.suppress(ValueError):
            return max(0.0, float(read(asked)))
    return float(2 ** (tries - 1) * random.uniform(1, 1.25))
