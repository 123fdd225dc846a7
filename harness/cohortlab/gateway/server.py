"""The HTTP server that a trial sees. It listens nowhere: each trial's connections are handed to it, with its grant."""

import asyncio
import contextlib
import functools
import logging
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from functools import cached_property

import aiohttp
from aiohttp import web

from cohortlab.errors import InfraError, Reason, disk_fault
from cohortlab.gateway.budget import Exhausted
from cohortlab.gateway.egress import EgressLog
from cohortlab.gateway.forwarding import MAX_REQUEST_BYTES, Forwarder, refusal
from cohortlab.gateway.grant import Grant
from cohortlab.gateway.ledger import Tariff
from cohortlab.gateway.meter import parse_object
from cohortlab.gateway.providers import PROVIDERS
from cohortlab.gateway.stand_in import StandIn
from cohortlab.gateway.wires import counts_tokens, wire_for
from cohortlab.gateway.wires.base import Json, Wire
from cohortlab.sandbox.container import Acceptor

MAX_SILENCE_S = 300
Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]


class Gateway:
    @cached_property
    def session(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(sock_connect=30, sock_read=MAX_SILENCE_S),
        )

    async def aclose(self) -> None:
        if "session" in vars(self):
            await self.session.close()

    def serve(
        self, holders: Mapping[str, Grant | StandIn], log: EgressLog | None = None
    ) -> contextlib.AbstractAsyncContextManager[Acceptor]:
        """Takes connections for the holders of these tokens. Afterwards the tokens are dead and the ledgers whole."""

        async def handle(request: web.BaseRequest) -> web.StreamResponse:
            offered = (request.headers.get(each.key_header, "").removeprefix("Bearer ") for each in PROVIDERS.values())
            if not (holder := next((holders[token] for token in offered if token in holders), None)):
                return refusal(401, "This is not the trial's token.")
            try:
                return await self._handle(holder, request, log or EgressLog())
            except Exception as error:  # the agent would see a 500, and its failure would be counted
                fault = disk_fault(error)
                if isinstance(holder, Grant):
                    holder.fail(fault or InfraError(Reason.HARNESS_BUG, f"the gateway raised {type(error).__name__}"))
                if fault:
                    return refusal(507, str(fault))
                raise

        return serving(handle)

    async def _handle(self, holder: Grant | StandIn, request: web.BaseRequest, log: EgressLog) -> web.StreamResponse:
        if isinstance(holder, Grant) and holder.relay:
            return await holder.relay(request)
        if request.method != "POST" or not (wire := wire_for(request.path)):
            return refusal(404, "The trial's token is not good for this endpoint.")
        try:
            body = await request.clone(client_max_size=MAX_REQUEST_BYTES).read()
        except web.HTTPRequestEntityTooLarge:
            return refusal(413, f"A request may be {MAX_REQUEST_BYTES >> 20} MB at most.")
        except (OSError, web.RequestPayloadError, aiohttp.http.HttpProcessingError):
            return refusal(400, "The body could not be read.")
        try:
            if not (fields := parse_object(body)):
                raise ValueError("not an object")
            if isinstance(holder, StandIn):
                return await holder.handle(wire, request.path, fields, len(body))
            model, limit = wire.model(request.path, fields), max(0, int(wire.output_limit(fields) or 0))
            if refused := _admit(holder, wire, model, fields, log):
                return refused
            if not counts_tokens(request.path):
                holder.on_request(wire, fields)
        except InfraError as fault:
            assert isinstance(holder, Grant)
            holder.fail(fault)
            return refusal(400, str(fault))
        except (AttributeError, LookupError, TypeError, ValueError, OverflowError):
            return refusal(400, "The body is not a request of this API.")
        tariff = Tariff(wire.provider, model, holder.experiment.price)
        forwarder = Forwarder(self.session, holder, holder.upstreams[wire.provider], wire, tariff, request, body)
        if counts_tokens(request.path):
            return await forwarder.count_tokens()
        return await _take_turn(holder, forwarder, tariff.worst_case(len(body), min(limit, 10**9)))


def _admit(grant: Grant, wire: Wire, model: str, fields: Json, log: EgressLog) -> web.Response | None:
    """The refusal of a request that the token does not allow."""
    experiment = grant.experiment
    if wire.uses_the_web(fields):
        log.add("the provider's web tools", experiment.web_tools)
        if not experiment.web_tools:
            grant.refusal = InfraError(Reason.MODEL_REFUSED, "the agent asked for web tools, which are off")
            return refusal(400, "Web tools are off in this trial.")
    if not grant.allows(model):
        allowed = " and ".join(grant.models) or experiment.model
        grant.refusal = InfraError(Reason.MODEL_REFUSED, f"the agent asked for {model[:100]}, not {allowed}")
        return refusal(403, f"The trial's token is good for {allowed} alone.")
    if wire.provider not in grant.upstreams:
        if experiment.model is None or not grant.upstreams:
            raise InfraError(
                Reason.BAD_KEY, f"a model was called, but {PROVIDERS[wire.provider].key_variable} is not set"
            )
        return refusal(403, f"The trial's token is not good for {wire.provider}.")
    return None


async def _take_turn(grant: Grant, forwarder: Forwarder, worst_case: float) -> web.StreamResponse:
    if grant.turns >= grant.experiment.max_turns:
        grant.stop("turns")
    elif grant.out_of_tokens:
        grant.stop("budget")
    if not grant.ended.is_set():
        grant.turns += 1
        try:
            response, answered = await forwarder.forward(worst_case)
            grant.turns -= not answered
            return response
        except Exhausted as exhausted:
            if exhausted.budget is grant.budget:
                grant.stop("budget")
            else:
                grant.fail(exhausted.budget.fault)
    return refusal(402, "The trial has ended.")


@contextlib.asynccontextmanager
async def serving(handler: Handler) -> AsyncIterator[Acceptor]:
    """An HTTP server for sockets that are already connected. Requests still under way at the end are cancelled."""
    under_way: set[asyncio.Task[object]] = set()

    async def tracked(request: web.BaseRequest) -> web.StreamResponse:
        task = asyncio.current_task()
        assert task
        under_way.add(task)
        try:
            return await handler(request)
        finally:
            under_way.discard(task)

    server = web.Server(tracked, handler_cancellation=True, access_log=None, logger=_log())
    try:
        yield functools.partial(asyncio.get_running_loop().connect_accepted_socket, server)
    finally:
        for connection in server.connections:
            connection.force_close()
        for task in (left := list(under_way)):
            task.cancel()
        await asyncio.gather(*left, return_exceptions=True)


@contextlib.asynccontextmanager
async def listening(acceptor: Acceptor) -> AsyncIterator[str]:
    """An address on the host's loopback, for a client that runs in the harness."""
    loop = asyncio.get_running_loop()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)

        async def accept() -> None:
            while True:
                await acceptor((await loop.sock_accept(listener))[0])

        accepting = asyncio.create_task(accept())
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            accepting.cancel()
            await asyncio.wait([accepting])


@functools.cache
def _log() -> logging.Logger:
    """Reports the gateway's own bugs, but not the malformed requests that an agent may send it."""
    log = logging.getLogger("cohortlab.gateway")
    log.addFilter(
        lambda record: not (record.exc_info and isinstance(record.exc_info[1], aiohttp.http.HttpProcessingError))
    )
    return log
