"""Naming a provider's error from its status and its typed fields, and how long to wait before another try."""

import contextlib
import email.utils
import random
import time
from collections.abc import Mapping

from cohortlab.errors import InfraError, Reason
from cohortlab.gateway.wires.base import Json

MAX_TRIES = 7
MAX_WAIT_S = 120
BY_CODE = {
    "insufficient_quota": Reason.NO_CREDIT,
    "billing_error": Reason.NO_CREDIT,
    "billing_hard_limit_reached": Reason.NO_CREDIT,
    "model_not_found": Reason.UNKNOWN_MODEL,
    "invalid_api_key": Reason.BAD_KEY,
}
# Some errors come as a plain 400. Only a message's opening counts, because the rest may quote the request.
BY_OPENING = {
    "Your credit balance is too low": Reason.NO_CREDIT,
    "You have reached your specified": Reason.NO_CREDIT,
    "API key not valid": Reason.BAD_KEY,
}
BY_STATUS = {
    401: Reason.BAD_KEY,
    402: Reason.NO_CREDIT,
    403: Reason.BAD_KEY,
    404: Reason.UNKNOWN_MODEL,
    408: Reason.PROVIDER_DOWN,
    409: Reason.PROVIDER_DOWN,
    429: Reason.RATE_LIMITED,
}


def classify(status: int, error: Json) -> InfraError:
    """A status of 200 is that of a response which turned into an error after it began."""
    message = str(error.get("message", ""))
    otherwise = (
        Reason.STREAM_CUT if status == 200 else Reason.PROVIDER_DOWN if status >= 500 else Reason.PROVIDER_REJECTED
    )
    reason = (
        BY_CODE.get(str(error.get("code")))
        or BY_CODE.get(str(error.get("type")))
        or next((reason for opening, reason in BY_OPENING.items() if message.startswith(opening)), None)
        or BY_STATUS.get(status, otherwise)
    )
    return InfraError(reason, f"the provider answered {status}: {message[:300]}".removesuffix(": "))


def backoff(tries: int, headers: Mapping[str, str]) -> float:
    """Seconds to wait after this many tries: what the provider asks for, or else about 0.5, 1, 2 and so on."""
    asked = headers.get("retry-after", "")
    for read in (float, lambda date: email.utils.parsedate_to_datetime(date).timestamp() - time.time()):
        with contextlib.suppress(ValueError):
            return max(0.0, float(read(asked)))
    return float(2 ** (tries - 2) * random.uniform(0.75, 1.25))
