"""HTTP over connections that are handed over."""

import asyncio
import contextlib
import functools
import logging
import socket
from collections.abc import AsyncIterator, Awaitable, Callable

import aiohttp
from aiohttp import web

from cohortlab.sandbox.container import Acceptor

Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]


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
