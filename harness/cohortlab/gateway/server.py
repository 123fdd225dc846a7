"""The HTTP server that a trial sees. It listens nowhere: each trial's connections are handed to it, with its grant."""

import asyncio
import contextlib
import functools
import logging
import secrets
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import cached_property

import aiohttp
from aiohttp import web

from cohortlab.errors import InfraError, Reason
from cohortlab.gateway.budget import Exhausted
from cohortlab.gateway.forwarding import Forwarder, refusal
from cohortlab.gateway.grant import Grant
from cohortlab.gateway.ledger import Tariff
from cohortlab.gateway.meter import parse_object
from cohortlab.gateway.providers import PROVIDERS
from cohortlab.gateway.wires import COUNTING, wire_for

MAX_REQUEST_BYTES = 32 * 2**20
MAX_SILENCE_S = 300
Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]
Acceptor = Callable[[socket.socket], Awaitable[object]]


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

    def serve(self, grant: Grant) -> contextlib.AbstractAsyncContextManager[Acceptor]:
        """Takes a trial's connections. Afterwards its token is dead and its ledger is whole."""

        async def handle(request: web.BaseRequest) -> web.StreamResponse:
            try:
                return await self._handle(grant, request)
            except Exception as error:  # the agent would see a 500, and its failure would be counted
                grant.fail(InfraError(Reason.HARNESS_BUG, f"the gateway raised {type(error).__name__}"))
                raise

        return serving(handle)

    async def _handle(self, grant: Grant, request: web.BaseRequest) -> web.StreamResponse:
        offered = [
            request.headers.get(provider.key_header, "").removeprefix("Bearer ") for provider in PROVIDERS.values()
        ]
        if not any(secrets.compare_digest(each.encode(errors="replace"), grant.token.encode()) for each in offered):
            return refusal(401, "This is not the trial's token.")
        if request.method != "POST" or not (wire := wire_for(request.path)):
            return refusal(404, "The trial's token is not good for this endpoint.")
        try:
            body = await request.clone(client_max_size=MAX_REQUEST_BYTES).read()
        except web.HTTPRequestEntityTooLarge:
            return refusal(413, f"A request may be {MAX_REQUEST_BYTES >> 20} MB at most.")
        except (OSError, web.RequestPayloadError, aiohttp.http.HttpProcessingError):
            return refusal(400, "The body could not be read.")
        if not (fields := parse_object(body)):
            return refusal(400, "The body must be a JSON object.")
        model, experiment = wire.model(request.path, fields), grant.experiment
        if experiment.model not in (None, model):
            grant.refusal = InfraError(
                Reason.MODEL_REFUSED, f"the agent asked for {model[:100]}, not {experiment.model}"
            )
            return refusal(403, f"The trial's token is good for {experiment.model} alone.")
        if not (upstream := grant.upstreams.get(wire.provider)):
            variable = PROVIDERS[wire.provider].key_variable
            if experiment.model is None or not grant.upstreams:
                grant.fail(InfraError(Reason.BAD_KEY, f"the agent called a model, but {variable} is not set"))
            return refusal(403, f"The trial's token is not good for {wire.provider}.")
        tariff = Tariff(wire.provider, model, experiment.price)
        forwarder = Forwarder(self.session, grant, upstream, wire, tariff, request, body)
        if request.path.endswith(COUNTING):
            return await forwarder.count_tokens()
        try:
            grant.on_request(wire, fields)
            worst_case = tariff.worst_case(len(body), max(0, int(wire.output_limit(fields) or 0)))
        except InfraError as fault:
            grant.fail(fault)
            return refusal(400, str(fault))
        except (AttributeError, LookupError, TypeError, ValueError, OverflowError):
            return refusal(400, "The body is not a request of this API.")
        return await _take_turn(grant, forwarder, worst_case)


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
                grant.fail(InfraError(Reason.RUN_BUDGET, f"the run's budget of ${exhausted.budget.cap:g} is spent"))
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
