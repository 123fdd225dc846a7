"""Naming a provider's error from its status and its typed fields, and how long to wait before another try."""

import contextlib
import email.utils
import itertools
import random
import re
import time
from collections.abc import Iterator, Mapping

from cohortlab.errors import InfraError, Reason
from cohortlab.gateway.wires.base import Json

MAX_TRIES = 7
MAX_WAIT_S = 120
# A longer silence is the provider's doing: it is not timed, and an agent that hangs up on it is not scored.
GAVE_UP_S = 10
SUBSCRIPTION = "anthropic-ratelimit-unified-"  # the start of the headers about its limits
BY_CODE = {
    "insufficient_quota": Reason.NO_CREDIT,
    "billing_error": Reason.NO_CREDIT,
    "billing_hard_limit_reached": Reason.NO_CREDIT,
    "model_not_found": Reason.UNKNOWN_MODEL,
    "invalid_api_key": Reason.BAD_KEY,
    "rate_limit_exceeded": Reason.RATE_LIMITED,
    "rate_limit_error": Reason.RATE_LIMITED,
    "enforced_spend_limit_reached": Reason.NO_CREDIT,
    "claude_code_version_too_old": Reason.AGENT_TOO_OLD,
    "throttlingException": Reason.RATE_LIMITED,
    "ServiceQuotaExceededException": Reason.RATE_LIMITED,
    "ModelErrorException": Reason.PROVIDER_DOWN,
    "ExpiredTokenException": Reason.BAD_KEY,
    "UnrecognizedClientException": Reason.BAD_KEY,
    "InvalidSignatureException": Reason.BAD_KEY,
}
# Some errors come as a plain 400. Only a message's opening counts, because the rest may quote the request.
BY_OPENING = {
    "Your credit balance is too low": Reason.NO_CREDIT,
    "You have reached your specified": Reason.NO_CREDIT,
    "API key not valid": Reason.BAD_KEY,
    "anthropic-workspace-id is required": Reason.BAD_KEY,
    "The provided model identifier is invalid": Reason.UNKNOWN_MODEL,
    "Invocation of model ID": Reason.UNKNOWN_MODEL,  # on Bedrock, it needs an inference profile
    "Too many tokens per day": Reason.USAGE_LIMIT,
}
FIXES = {
    Reason.AGENT_TOO_OLD: "The cohort pins the CLI, so use a newer cohort or an older model",
    Reason.USAGE_LIMIT: "Resume the run with --skip-existing once the limit has reset",
}
# Inside a stream there is no status. An error with such a code is one that a 400 would have carried.
REJECTION = re.compile(r"invalid_(?!api_key).*|.*_policy(_violation)?|.*image.*|data_residency.*|validationException")
OVERFLOW_CODES = frozenset({"context_length_exceeded", "exceed_context_size_error", "request_too_large"})
OVERFLOW_OPENINGS = (
    "prompt is too long",
    "input length and `max_tokens` exceed",
    "The input token count",
    "Input is too long",
    "Unable to submit request because the input token count",
    "capability_rejected: prompt_too_long",
    "This model's maximum context length",
    "This endpoint's maximum context length",
)
# A 400 says what is wrong with the content, or only where in the conversation, and then the client may be at fault.
BAD_CONTENT = re.compile(
    r"image|\bpdf\b|\bdocument\b|base64|surrogate|utf-?8|string too long|above_max_length"
    r"|content.(polic|filter)|invalid_prompt|usage polic|_policy",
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


def _message(error: Json) -> str:
    """Bedrock puts words of its own before the model's."""
    return str(error.get("message") or "").removeprefix("The model returned the following errors: ")


def is_overflow(status: int, error: Json) -> bool:
    """The conversation outgrew the model's window. That is the agent's own doing, and so no fault."""
    codes = {str(error.get("code")), str(error.get("type"))}
    return status == 413 or bool(codes & OVERFLOW_CODES) or _message(error).startswith(OVERFLOW_OPENINGS)


def is_about_the_content(status: int, error: Json) -> bool:
    """The provider refuses something that the agent put into the conversation, such as an image that it cannot read."""
    said = [str(part or "")[:500] for part in (_message(error), error.get("param"), error.get("code"))]

    def says(pattern: re.Pattern[str]) -> bool:
        return any(map(pattern.search, said))

    is_content = says(BAD_CONTENT) or (says(IN_THE_CONVERSATION) and not says(OF_THE_PROTOCOL))
    return status in (400, 422) and is_content and not says(BAD_WORDING)


def status_of(status: int, error: Json) -> int:
    """That of the response, or of a refusal that came inside a stream, and that another try would meet again."""
    return 400 if status == 200 and any(map(REJECTION.fullmatch, _codes(error))) else status


def _codes(error: Json) -> list[str]:
    """The most exact comes first."""
    details = error.get("details")
    exact = details.get("error_code") if isinstance(details, dict) else None
    return [str(code) for code in (exact, error.get("code"), error.get("type")) if code]


def _details(error: Json, kind: str) -> Iterator[Json]:
    """Google's typed parts of an error."""
    for each in details if isinstance(details := error.get("details"), list) else ():
        if isinstance(each, dict) and str(each.get("@type")).endswith(f".{kind}"):
            yield each


def classify(status: int, error: Json, headers: Mapping[str, str], known_good: bool = False) -> InfraError:
    """A status of 200 is that of a response which turned into an error after it began.

    Once the key and the model are `known_good`, a bare 403 or 404 is about something else in the request.
    """
    message = _message(error)
    otherwise = (
        Reason.STREAM_CUT if status == 200 else Reason.PROVIDER_DOWN if status >= 500 else Reason.PROVIDER_REJECTED
    )
    is_used_up = headers.get(f"{SUBSCRIPTION}status") == "rejected" or "PerDay" in str(
        [*_details(error, "QuotaFailure")]
    )
    reasons = [
        *[Reason.USAGE_LIMIT] * (status == 429 and is_used_up),
        *(reason for opening, reason in BY_OPENING.items() if message.startswith(opening)),
        *(BY_CODE[code] for code in _codes(error) if code in BY_CODE),
        otherwise if known_good and status in (403, 404) else BY_STATUS.get(status, otherwise),
    ]
    said, fix = f"the provider answered {status}: {message[:300]}".removesuffix(": "), FIXES.get(reasons[0])
    if reasons[0] == Reason.USAGE_LIMIT and re.fullmatch(r"\d{10}", reset := headers.get(f"{SUBSCRIPTION}reset", "")):
        fix = f"{fix}, at {time.strftime('%Y-%m-%d %H:%M UTC', time.gmtime(int(reset)))}"
    if message.startswith("anthropic-workspace-id"):
        fix = "Set ANTHROPIC_WORKSPACE_ID"
    return InfraError(reasons[0], f"{said.rstrip('.')}. {fix}" if fix else said)


def backoff(tries: int, headers: Mapping[str, str], error: Json | None = None) -> float:
    """Seconds to wait after this many tries: what the provider asks for, or else about 1, 2, 4 and so on."""
    asked = [headers.get("retry-after", "")]
    asked += [str(each.get("retryDelay")).removesuffix("s") for each in _details(error or {}, "RetryInfo")]
    for text, read in itertools.product(asked, (float, _seconds_until)):
        with contextlib.suppress(ValueError):
            return max(0.0, read(text))
    return float(2 ** (tries - 1) * random.uniform(1, 1.25))


def _seconds_until(date: str) -> float:
    return email.utils.parsedate_to_datetime(date).timestamp() - time.time()
