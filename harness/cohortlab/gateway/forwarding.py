"""Carrying one request to its provider and the answer back: reserved, retried, metered, and free of the key."""

import asyncio
import contextlib
import itertools
import json
import time
from collections.abc import Mapping
from dataclasses import dataclass

import aiohttp
from aiohttp import web

from cohortlab.errors import InfraError, Reason
from cohortlab.gateway import faults
from cohortlab.gateway.grant import TokenGrant
from cohortlab.gateway.ledger import Tariff
from cohortlab.gateway.meter import MAX_EVENT_BYTES, Meter, error_in, parse_object
from cohortlab.gateway.providers import Upstream
from cohortlab.gateway.wires.base import Wire
from cohortlab.policy import POLICY
from cohortlab.results.trial_folder import Call

# Not passed on: the token, what belongs to one hop, and what would bill another of the key's accounts.
WITHHELD = frozenset(
    "authorization x-api-key x-goog-api-key cookie host connection keep-alive upgrade expect te transfer-encoding "  # noqa: SIM905
    "content-length content-encoding accept-encoding proxy-authorization openai-organization openai-project".split()
)
RETURNED = ("content-type", "request-id", "x-request-id", "retry-after", "x-should-retry", "x-codex-turn-state")
MAX_REQUEST_BYTES = 32 * 2**20
PREAMBLE_WAIT_S = 3
BROKEN = (aiohttp.ClientError, TimeoutError, ValueError)


def refusal(status: int, message: str) -> web.Response:
    """An error that both providers' clients can read, and that they will not retry."""
    error = {"type": "error", "error": {"type": "cohortlab_gateway", "message": message}}
    return web.json_response(error, status=status, headers={"x-should-retry": "false"})


@dataclass
class Forwarder:
    session: aiohttp.ClientSession
    grant: TokenGrant
    upstream: Upstream
    wire: Wire
    tariff: Tariff
    request: web.BaseRequest
    body: bytes

    def __post_init__(self) -> None:
        self.monitor = self.grant.monitor

    async def count_tokens(self) -> web.Response:
        """A free call, whose failure an agent shrugs off."""
        try:
            async with self._post() as answer:
                return self._whole(answer, await _read(answer))
        except BROKEN:
            return refusal(502, "The provider could not be reached.")

    async def forward(self, worst_case: float) -> tuple[web.StreamResponse, bool]:
        """The response, and whether it counts as a turn. Raises Exhausted if a budget has run out."""
        for tries in itertools.count(1):
            async with contextlib.AsyncExitStack() as reservations:
                with self.monitor.clock.paused():
                    for budget in (self.grant.ledger.budget, self.grant.run_budget):
                        await reservations.enter_async_context(budget.reserve(worst_case))
                response, last_lines, fault = await self._try()
            if fault is None:
                await self._send(response, last_lines)
                return response, True
            policy, wait = POLICY[fault.reason], faults.backoff(tries, response.headers)
            # Part of a cut stream has reached the agent, so only the agent can ask again.
            handed_back = response.prepared or not policy.transient
            self.monitor.failures += handed_back
            is_spent = max(tries, self.monitor.failures) >= faults.MAX_TRIES
            if policy.halts or is_spent or (policy.transient and wait > faults.MAX_WAIT_S):
                self.monitor.fail(fault)
            if self.monitor.ended.is_set() or handed_back:
                break
            with self.monitor.clock.paused():
                await asyncio.sleep(wait)
        await self._send(response, last_lines)
        if response.prepared and self.request.transport:
            self.request.transport.close()  # without the body's end, which some agents would take for success
        return response, False

    async def _try(self) -> tuple[web.StreamResponse, bytes, InfraError | None]:
        """An error event is held back until its fault is recorded, since the agent may hang up on seeing it."""
        grant, meter, fault, status, billed, held = self.grant, Meter(self.wire), None, None, True, b""
        response: web.StreamResponse = refusal(502, "The provider could not be reached.")
        began = time.monotonic()
        self.monitor.heard(id(self))
        try:
            async with self._post() as answer:
                status, billed = answer.status, answer.status == 200
                if billed and answer.content_type == "text/event-stream":
                    response = web.StreamResponse(headers=self._headers(answer.headers))
                    held = await self._stream(answer, meter, response)
                else:
                    meter.whole(body := await _read(answer))
                    self.monitor.heard(id(self))
                    response = self._whole(answer, body)
            fault = self._fault_in(meter, status)
        except BROKEN as error:
            billed = status == 200 or (status is None and isinstance(error, aiohttp.SocketTimeoutError))
            if not meter.reading.finished:
                reason = Reason.STREAM_CUT if status == 200 else Reason.PROVIDER_DOWN
                fault = InfraError(reason, f"the connection to the provider failed: {type(error).__name__}")
        except asyncio.CancelledError:
            if (silence := time.monotonic() - self.monitor.silent_since[id(self)]) > faults.GAVE_UP_S:
                fault = InfraError(Reason.PROVIDER_DOWN, f"the agent gave up after {silence:.0f} s of silence")
            raise
        finally:  # also when the agent hangs up, or is stopped: the provider charges for what it began
            del self.monitor.silent_since[id(self)]
            name = fault.reason.value if fault else None
            call = self.tariff.charge(meter, len(self.body), status, name) if billed and not meter.turned_away else None
            if fault:
                self.monitor.note(fault)
                self.monitor.clock.excuse(began)
            grant.record(call or Call(self.tariff.model, status, name), began)
        return response, held, fault

    def _fault_in(self, meter: Meter, status: int) -> InfraError | None:
        if not meter.reading.error and status == 200:
            cut = InfraError(Reason.STREAM_CUT, "the provider's answer ended before its last event")
            return None if meter.reading.finished else cut
        redacted = self.upstream.redact(json.dumps({"error": meter.reading.error}).encode(), error=True)
        if faults.is_overflow(status, error := error_in(parse_object(redacted)) or {}):
            return None
        # Code under test may ask for anything, so its 404 says nothing of the model either.
        known_good = bool(self.grant.models) or self.grant.ledger.has_an_answer
        fault = faults.classify(status, error, known_good)
        # Until the model has answered once, the conversation holds nothing of the agent's making.
        is_earned = (
            known_good and fault.reason == Reason.PROVIDER_REJECTED and faults.is_about_the_content(status, error)
        )
        return None if is_earned else fault

    async def _stream(self, answer: aiohttp.ClientResponse, meter: Meter, response: web.StreamResponse) -> bytes:
        """Lines go on as they complete, so that a key is never split between two writes. Returns an error's lines."""
        lines = await self._opening(answer, meter) if self.wire.preamble else b""
        while not meter.reading.error:
            self.monitor.answering |= bool(lines)
            await self._send(response, lines)
            if not (chunk := await answer.content.readany()):
                return self.upstream.redact(meter.end(), error=meter.reading.error is not None)
            lines = self._feed(meter, chunk)
        return self.upstream.redact(lines, error=True)

    async def _opening(self, answer: aiohttp.ClientResponse, meter: Meter) -> bytes:
        """A preamble waits a moment for the answer, so that the gateway can ask again if a rate limit comes instead."""
        lines = b""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(PREAMBLE_WAIT_S):
                while not (meter.size or meter.reading.error) and (chunk := await answer.content.readany()):
                    lines += self._feed(meter, chunk)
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
                await response.write(self.upstream.redact(lines))
            except ConnectionError:
                raise asyncio.CancelledError from None  # the agent hung up, which is no fault of the provider

    def _post(self) -> contextlib.AbstractAsyncContextManager[aiohttp.ClientResponse]:
        headers = [(name, value) for name, value in self.request.headers.items() if name.lower() not in WITHHELD]
        return self.session.post(
            self.upstream.url(self.request.path),
            params=[(name, value) for name, value in self.request.query.items() if name != "key"],
            data=self.body,
            headers=[*headers, *self.upstream.credentials.items()],
            proxy=self.upstream.proxy,
            allow_redirects=False,  # a redirect would take the key elsewhere
        )

    def _whole(self, answer: aiohttp.ClientResponse, body: bytes) -> web.Response:
        body = self.upstream.redact(body, error=answer.status != 200)
        return web.Response(status=answer.status, body=body, headers=self._headers(answer.headers))

    def _headers(self, headers: Mapping[str, str]) -> dict[str, str]:
        values = {name: headers[name].encode(errors="replace") for name in RETURNED if name in headers}
        return {name: self.upstream.redact(value).decode() for name, value in values.items()}


async def _read(answer: aiohttp.ClientResponse) -> bytes:
    body = bytearray()
    async for chunk in answer.content.iter_any():
        body += chunk
        if len(body) > MAX_EVENT_BYTES:
            raise ValueError("the response is too large")
    return bytes(body)
