"""Carrying one request to its provider and the answer back: reserved, retried, metered, and free of the key."""

import asyncio
import contextlib
import itertools
import json
import time
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass

import aiohttp
from aiohttp import web
from yarl import URL

from cohortlab.errors import InfraError, Reason
from cohortlab.gateway import faults
from cohortlab.gateway.accounts.base import Account
from cohortlab.gateway.grant import TokenGrant
from cohortlab.gateway.meter import MAX_EVENT_BYTES, Meter, error_in, parse_object
from cohortlab.gateway.outbound import Trust
from cohortlab.gateway.prices import Tariff
from cohortlab.gateway.wires.base import Json, ModelRequest, Wire
from cohortlab.policy import POLICY
from cohortlab.results.trial_folder import Call

# Not passed on: the token, what belongs to one hop, and what would bill another of the key's accounts.
WITHHELD = frozenset(
    "authorization x-api-key x-goog-api-key api-key cookie host connection keep-alive upgrade expect te "  # noqa: SIM905
    "transfer-encoding content-length content-encoding accept-encoding proxy-authorization openai-organization "
    "openai-project anthropic-workspace-id x-goog-user-project".split()
)
FOR_THE_ACCOUNT = ("x-amz", "x-vertex-ai-")  # these choose a tier or a guardrail, which is for the user to do
RETURNED = (
    "content-type",
    "request-id",
    "x-request-id",
    "retry-after",
    "x-should-retry",
    "x-codex-turn-state",
    "x-reasoning-included",
    "x-amzn-errortype",
    "x-amzn-requestid",
)
MAX_REQUEST_BYTES = 32 * 2**20
PREAMBLE_WAIT_S = 3
BROKEN = (aiohttp.ClientError, TimeoutError, ValueError)
Decode = Callable[[bytes], bytes]


def refusal(status: int, message: str) -> web.Response:
    """An error that both providers' clients can read, and that they will not retry."""
    error = {"type": "error", "error": {"type": "cohortlab_gateway", "message": message}}
    return web.json_response(error, status=status, headers={"x-should-retry": "false"})


def as_model_request(wire: Wire, request: web.BaseRequest, body: bytes) -> ModelRequest:
    headers: dict[str, str] = {}
    for name, value in ((name.lower(), value) for name, value in request.headers.items()):
        if name not in WITHHELD and not name.startswith(FOR_THE_ACCOUNT):
            headers[name] = f"{headers[name]},{value}" if name in headers else value
    query = [(name, value) for name, value in request.query.items() if name != "key"]
    return ModelRequest(wire, request.path, query, headers, body, parse_object(body))


@dataclass
class Forwarder:
    session: aiohttp.ClientSession
    trust: Trust
    grant: TokenGrant
    account: Account
    tariff: Tariff
    asked: ModelRequest
    request: web.BaseRequest  # as it came in, and so where the answer goes

    def __post_init__(self) -> None:
        self.monitor, self.wire = self.grant.monitor, self.asked.wire
        self._wait_asked: tuple[Mapping[str, str], Json | None] = {}, None  # the last try's headers and error
        self.enduring: InfraError | None = None  # what the agent is being made to wait out

    async def count_tokens(self) -> web.Response:
        """A free call, whose failure an agent shrugs off."""
        try:
            async with self._post() as answer:
                return self._whole(answer, await _read(answer))
        except (*BROKEN, InfraError):
            return refusal(502, "The provider could not be reached.")

    async def forward(self, worst_case: float) -> tuple[web.StreamResponse, bool]:
        """The response, and whether it counts as a turn. Raises Exhausted if a budget has run out."""
        is_main = bool(self.asked.fields.get("tools"))  # a side call offers none
        for tries in itertools.count(1 + self.monitor.abandoned_tries):
            try:
                async with self._reserved(worst_case):
                    response, last_lines, fault = await self._try()
                if not fault or (wait := self._wait_after(fault, tries, response)) is None:
                    break
                self.enduring = fault
                with self.monitor.clock.paused():
                    await asyncio.sleep(wait)
            except asyncio.CancelledError:
                if self.enduring:
                    self.monitor.hung_up(self.enduring, tries, is_main)
                raise
        if is_main and not fault:
            self.monitor.abandoned = None
        await self._send(response, last_lines)
        if fault and response.prepared and self.request.transport:
            self.request.transport.close()  # without the body's end, which some agents would take for success
        return response, not fault

    def _wait_after(self, fault: InfraError, tries: int, response: web.StreamResponse) -> float | None:
        """Seconds until the next try, if the gateway makes one."""
        policy, wait = POLICY[fault.reason], faults.backoff(tries, *self._wait_asked)
        # Part of a cut stream has reached the agent, so only the agent can ask again.
        handed_back = response.prepared or not policy.transient
        self.monitor.failures += handed_back
        is_spent = max(tries, self.monitor.failures) >= self.monitor.max_tries
        if policy.halts or is_spent or (policy.transient and wait > faults.MAX_WAIT_S):
            self.monitor.fail(fault)
        return None if self.monitor.ended.is_set() or handed_back else wait

    @contextlib.asynccontextmanager
    async def _reserved(self, worst_case: float) -> AsyncIterator[None]:
        async with contextlib.AsyncExitStack() as reservations:
            began = time.monotonic()
            try:
                with self.monitor.clock.paused(), self.monitor.unqueued.paused():
                    for budget in (self.grant.ledger.budget, self.grant.run_budget):
                        await reservations.enter_async_context(budget.reserve(worst_case))
            finally:
                if (waited := time.monotonic() - began) > faults.GAVE_UP_S:
                    detail = f"the agent gave up after a wait of {waited:.0f} s for room in the budget"
                    self.enduring = self.enduring or InfraError(Reason.RATE_LIMITED, detail)
            yield

    async def _try(self) -> tuple[web.StreamResponse, bytes, InfraError | None]:
        """An error event is held back until its fault is recorded, since the agent may hang up on seeing it."""
        grant, meter, fault, status, billed, held = self.grant, Meter(self.wire), None, None, True, b""
        response: web.StreamResponse = refusal(502, "The provider could not be reached.")
        began, self._wait_asked = time.monotonic(), ({}, None)
        self.monitor.heard(id(self))
        try:
            async with self._post() as answer:
                status, billed = answer.status, answer.status == 200
                if billed and (decode := self.account.decoder(answer.content_type)):
                    headers = self._headers(answer.headers) | {"content-type": self.wire.stream_type}
                    held = await self._stream(answer, decode, meter, response := web.StreamResponse(headers=headers))
                else:
                    meter.whole(body := await _read(answer))
                    self.monitor.heard(id(self))
                    response = self._whole(answer, body)
                    meter.reading.error = meter.reading.error if billed else self.account.error_in(body, answer.headers)
            self._wait_asked = answer.headers, meter.reading.error
            meter.reading.tier |= self.account.tier_in(answer.headers)
            fault = self._fault_in(meter, status, answer.headers)
        except InfraError as error:  # there were no credentials to send it with
            fault, billed = error, False
        except aiohttp.ClientConnectorCertificateError as error:
            fault, billed = self.trust.fault(error.certificate_error), False
        except BROKEN as error:
            billed = status == 200 or (status is None and isinstance(error, aiohttp.SocketTimeoutError))
            if not meter.reading.finished:
                reason = Reason.STREAM_CUT if status == 200 else Reason.PROVIDER_DOWN
                fault = InfraError(reason, f"the connection to the provider failed: {type(error).__name__}")
        except asyncio.CancelledError:
            if (silence := time.monotonic() - self.monitor.silent_since[id(self)]) > faults.GAVE_UP_S:
                fault = InfraError(Reason.PROVIDER_DOWN, f"the agent gave up after {silence:.0f} s of silence")
                self.enduring = fault
            raise
        finally:  # also when the agent hangs up, or is stopped: the provider charges for what it began
            del self.monitor.silent_since[id(self)]
            name, size = fault.reason.value if fault else None, len(self.asked.body)
            call = self.tariff.charge(meter, size, status, name) if billed and not meter.turned_away else None
            if call and call.complete and not self.wire.tier(self.asked.fields):
                self.account.default_tier = meter.reading.tier
            if fault:
                self.monitor.note(fault)
                self.monitor.clock.excuse(began)
            grant.record(call or Call(self.tariff.model, status, name), began)
        return response, held, fault

    def _fault_in(self, meter: Meter, status: int, headers: Mapping[str, str]) -> InfraError | None:
        if not meter.reading.error and status == 200:
            cut = InfraError(Reason.STREAM_CUT, "the provider's answer ended before its last event")
            return None if meter.reading.finished else cut
        redacted = self.account.redact(json.dumps({"error": meter.reading.error}).encode(), error=True)
        if faults.is_overflow(status, error := error_in(parse_object(redacted)) or {}):
            return None
        # Code under test may ask for anything, so its 404 says nothing of the model either.
        known_good, status = bool(self.grant.models) or self.grant.ledger.has_an_answer, faults.status_of(status, error)
        fault = faults.classify(status, error, headers, known_good)
        # Until the model has answered once, the conversation holds nothing of the agent's making.
        is_earned = (
            known_good and fault.reason == Reason.PROVIDER_REJECTED and faults.is_about_the_content(status, error)
        )
        return None if is_earned else fault

    async def _stream(
        self, answer: aiohttp.ClientResponse, decode: Decode, meter: Meter, response: web.StreamResponse
    ) -> bytes:
        """Lines go on as they complete, so that a key is never split between two writes. Returns an error's lines."""
        lines = await self._opening(answer, decode, meter) if self.wire.preamble else b""
        while not meter.reading.error:
            self.monitor.answering |= bool(lines)
            await self._send(response, lines)
            if not (chunk := await answer.content.readany()):
                return self.account.redact(meter.end(), error=meter.reading.error is not None)
            lines = self._feed(meter, decode(chunk))
        return self.account.redact(lines, error=True)

    async def _opening(self, answer: aiohttp.ClientResponse, decode: Decode, meter: Meter) -> bytes:
        """A preamble waits a moment for the answer, so that the gateway can ask again if a rate limit comes instead."""
        lines = b""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(PREAMBLE_WAIT_S):
                while not (meter.size or meter.reading.error) and (chunk := await answer.content.readany()):
                    lines += self._feed(meter, decode(chunk))
        return lines

    def _feed(self, meter: Meter, chunk: bytes) -> bytes:
        """A provider that only keeps the connection alive is silent."""
        before, lines = meter.events, meter.feed(chunk)
        if meter.events > before:
            self.monitor.heard(id(self))
        return lines

    async def _send(self, response: web.StreamResponse, lines: bytes) -> None:
        if lines:
            try:
                await response.prepare(self.request)
                await response.write(self.wire.framed(self.account.redact(lines)))
                self.enduring = None
            except ConnectionError:
                raise asyncio.CancelledError from None  # the agent hung up, which is no fault of the provider

    @contextlib.asynccontextmanager
    async def _post(self) -> AsyncIterator[aiohttp.ClientResponse]:
        outgoing = self.account.outgoing(self.asked)
        async with self.session.post(
            URL(outgoing.url, encoded=True),  # a signature covers its very spelling
            data=outgoing.body,
            headers={**outgoing.headers, **await self.account.authorize(outgoing)},
            proxy=self.account.proxy,
            allow_redirects=False,  # a redirect would take the key elsewhere
        ) as answer:
            yield answer

    def _whole(self, answer: aiohttp.ClientResponse, body: bytes) -> web.Response:
        body = self.account.redact(body, error=answer.status != 200)
        return web.Response(status=answer.status, body=body, headers=self._headers(answer.headers))

    def _headers(self, headers: Mapping[str, str]) -> dict[str, str]:
        values = {name: headers[name].encode(errors="replace") for name in RETURNED if name in headers}
        return {name: self.account.redact(value).decode() for name, value in values.items()}


async def _read(answer: aiohttp.ClientResponse) -> bytes:
    body = bytearray()
    async for chunk in answer.content.iter_any():
        body += chunk
        if len(body) > MAX_EVENT_BYTES:
            raise ValueError("the response is too large")
    return bytes(body)
