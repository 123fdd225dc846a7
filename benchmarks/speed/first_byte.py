"""What the gateway adds to the time to a stream's first byte, with 64 streams open at once.

The provider, the gateway and the clients are three processes. Each client sends a request of an agent's size, reads a
second's worth of events, and asks again.
"""

import asyncio
import contextlib
import json
import multiprocessing
import random
import statistics
import time

import aiohttp
from aiohttp import web

from cohortlab.gateway.accounts import Accounts
from cohortlab.gateway.grant import TokenGrant
from cohortlab.gateway.ledger import Budget
from cohortlab.gateway.server import Gateway
from cohortlab.gateway.serving import listening
from cohortlab.gateway.wires.base import Turn
from cohortlab.gateway.wires.messages import Messages
from cohortlab.lab.models import Experiment

STREAMS, REQUESTS, EVENTS = 64, 6, 20
MESSAGES = [{"role": "user", "content": "Some text. " * 100}] * 80
BODY = json.dumps({"model": "claude-sonnet-4-5", "max_tokens": 1000, "stream": True, "messages": MESSAGES}).encode()


async def provide(addresses):
    first, start, delta, *rest = Messages().events(Turn("1", "claude-sonnet-4-5", "a few words", 20_000, 100))

    async def handle(request):
        await request.read()
        await (response := web.StreamResponse(headers={"content-type": "text/event-stream"})).prepare(request)
        await response.write(first + start)
        for _ in range(EVENTS):
            await asyncio.sleep(1 / EVENTS)
            await response.write(delta)
        await response.write(b"".join(rest))
        return response

    server = await asyncio.get_running_loop().create_server(web.Server(handle), "127.0.0.1", 0)
    addresses.put(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}")
    await server.serve_forever()


async def carry(addresses, upstream):
    providers, budget = (
        Accounts({"ANTHROPIC_API_KEY": "made-up-key-0123456789", "ANTHROPIC_BASE_URL": upstream}).open_to(),
        Budget(1000),
    )
    grants = {str(number): TokenGrant(Experiment(), providers, budget) for number in range(STREAMS)}
    async with Gateway({}).serve(grants) as accept, listening(accept) as url:
        addresses.put(url)
        await asyncio.Event().wait()


def serve(main, *args):
    asyncio.run(main(*args))


@contextlib.contextmanager
def started(main, *args):
    context = multiprocessing.get_context("fork")
    process = context.Process(target=serve, args=(main, addresses := context.Queue(), *args), daemon=True)
    process.start()
    try:
        yield addresses.get(timeout=60)
    finally:
        process.kill()


async def waits(url):
    async def client(number):
        await asyncio.sleep(random.random())
        found = []
        for _ in range(REQUESTS):
            began = time.perf_counter()
            async with session.post(f"{url}/v1/messages", data=BODY, headers={"x-api-key": str(number)}) as response:
                await response.content.readany()
                found.append(1000 * (time.perf_counter() - began))
                assert b"message_stop" in await response.read()
        return found

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        return [wait for found in await asyncio.gather(*map(client, range(STREAMS))) for wait in found]


def measure(engine, folder):
    with started(provide) as provider, started(carry, provider) as gateway:
        direct, carried = (statistics.median(asyncio.run(waits(url))) for url in (provider, gateway))
    yield (
        f"{STREAMS} streams, {len(BODY) // 1000} KB requests",
        f"adds {carried - direct:.1f} ms ({direct:.1f} ms direct)",
    )
