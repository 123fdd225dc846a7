"""HTTP over connections that are handed over, and the providers' own SDKs as clients of the gateway."""

import asyncio
import contextlib
import functools
import importlib
import logging
import socket
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

import aiohttp
from aiohttp import web

from cohortlab.gateway.providers import PROVIDERS
from cohortlab.sandbox.container import Acceptor

Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]


@contextlib.asynccontextmanager
async def sdk_client(provider: str, gateway: Acceptor, token: str) -> AsyncIterator[tuple[Any, Any]]:
    """The SDK's module and its client. The gateway does the retrying and the timing out."""
    sdk = await asyncio.to_thread(importlib.import_module, provider)  # it takes a second, while other trials stream
    async with listening(gateway) as url:
        kind = sdk.AsyncAnthropic if provider == "anthropic" else sdk.AsyncOpenAI
        http = sdk.DefaultAsyncHttpxClient(trust_env=False, verify=_unused_tls())
        address = url + PROVIDERS[provider].prefix
        async with kind(base_url=address, api_key=token, max_retries=0, timeout=None, http_client=http) as client:
            yield sdk, client


@functools.cache
def _unused_tls() -> ssl.SSLContext:
    """The gateway is plain HTTP on loopback, and loading the system's certificates for each trial is slow."""
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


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
