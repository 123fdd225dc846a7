"""Carrying one request to its provider and the answer back: reserved, retried, metered, and free of the key."""

import asyncio
import contextlib
import itertools
import json
from collections.abc import Mapping
from dataclasses import dataclass

import aiohttp
from aiohttp import web

from cohortlab.errors import InfraError, Reason
from cohortlab.gateway import faults
from cohortlab.gateway.grant import Grant
from cohortlab.gateway.ledger import Call, Tariff
from cohortlab.gateway.meter import MAX_EVENT_BYTES, Meter, error_in, parse_object
from cohortlab.gateway.providers import Upstream
from cohortlab.gateway.wires.base import Wire
from cohortlab.policy import POLICY

# Not passed on: the token, what belongs to one hop, and what would bill another of the key's accounts.
WITHHELD = frozenset(
    "authorization x-api-key x-goog-api-key cookie host connection keep-alive upgrade expect te transfer-encoding "  # noqa: SIM905
    "content-length content-encoding accept-encoding proxy-authorization openai-organization openai-project".split()
)
RETURNED = ("content-type", "request-id", "x-request-id", "retry-after", "x-should-retry", "x-codex-turn-state")
MAX_REQUEST_BYTES = 32 * 2**20
BROKEN = (aiohttp.ClientError, TimeoutError, ValueError)


def refusal(status: int, message: str) -> web.Response:
    """An error that both providers' clients can read, and that they will not retry."""
    error = {"type": "error", "error": {"type": "cohortlab_gateway", "message": message}}
    return web.json_response(error, status=status, headers={"x-should-retry": "false"})


@dataclass
class Forwarder:
    session: aiohttp.ClientSession
    grant: Grant
    upstream: Upstream
    wire: Wire
    tariff: Tariff
    request: web.BaseRequest
    body: bytes

    async def count_tokens(self) -> web.Response:
        """A free call, whose failure an agent shrugs off."""
        try:
            async with self._post() as answer:
                return self._whole(answer, await _read(answer))
        except BROKEN:
            return refusal(502, "The provider could not be reached.")

    async def forward(self, worst_case: float) -> tuple[web.StreamResponse, bool]:
        """The response, and whether it was a whole turn. Raises Exhausted if a budget has run out."""
        grant = self.grant
        for tries in itertools.count(1):
            async with contextlib.AsyncExitStack() as reservations:
                with grant.clock.paused():
                    for budget in (grant.budget, grant.run_budget):
                        await reservations.enter_async_context(budget.reserve(worst_case))
                response, fault = await self._try()
            if fault is None:
                return response, True
            policy, wait = POLICY[fault.reason], faults.backoff(tries, response.headers)
            grant.failures += 1
            if policy.halts or grant.failures >= faults.MAX_TRIES or (policy.transient and wait > faults.MAX_WAIT_S):
                grant.fail(fault)
            elif not grant.ended.is_set():
                grant.fault = fault
            # Part of a cut stream has reached the agent, so only the agent can ask again.
            if grant.ended.is_set() or response.prepared or not policy.transient:
                break
            with grant.clock.paused():
                await asyncio.sleep(wait)
        if response.prepared and self.request.transport:
            self.request.transport.close()  # without the body's end, which some agents would take for success
        return response, False

    async def _try(self) -> tuple[web.StreamResponse, InfraError | None]:
        meter, fault, status, billed = Meter(self.wire), None, None, True
        response: web.StreamResponse = refusal(502, "The provider could not be reached.")
        self._heard()
        try:
            async with self._post() as answer:
                status, billed = answer.status, answer.status == 200
                if billed and answer.content_type == "text/event-stream":
                    response = web.StreamResponse(headers=self._headers(answer.headers))
                    await self._stream(answer, meter, response)
                else:
                    meter.whole(body := await _read(answer))
                    response = self._whole(answer, body)
            if meter.reading.error or not billed:
                error = self.upstream.redact(json.dumps({"error": meter.reading.error}).encode(), error=True)
                fault = faults.classify(status, error_in(parse_object(error)) or {})
            elif not meter.reading.finished:
                fault = InfraError(Reason.STREAM_CUT, "the provider's answer ended before its last event")
        except BROKEN as error:
            billed = status == 200
            if not meter.reading.finished:
                reason = Reason.STREAM_CUT if billed else Reason.PROVIDER_DOWN
                fault = InfraError(reason, f"the connection to the provider failed: {type(error).__name__}")
        finally:  # also when the agent hangs up, or is stopped: the provider charges for what it began
            del self.grant.silent_since[id(self)]
            name = fault.reason.value if fault else None
            call = (
                self.tariff.charge(meter, len(self.body), status, name)
                if billed
                else Call(self.tariff.model, status, name)
            )
            self.grant.record(call)
        return response, fault

    async def _stream(self, answer: aiohttp.ClientResponse, meter: Meter, response: web.StreamResponse) -> None:
        """Lines go on as they complete, so that a key is never split between two writes."""

        async def send(lines: bytes) -> None:
            if lines:
                try:
                    await response.prepare(self.request)
                    await response.write(self.upstream.redact(lines, error=meter.reading.error is not None))
                except ConnectionError:
                    raise asyncio.CancelledError from None  # the agent hung up, which is no fault of the provider

        async for chunk in answer.content.iter_any():
            self._heard()
            await send(meter.feed(chunk))
        await send(meter.end())

    def _heard(self) -> None:
        self.grant.silent_since[id(self)] = self.grant.clock.elapsed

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
