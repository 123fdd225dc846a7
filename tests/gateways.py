"""A real gateway in a thread, for clients on the host."""

import asyncio
import contextlib
import http.client
import json
import threading
from concurrent.futures import Future
from urllib.parse import urlsplit

from cohortlab.gateway.accounts import Accounts
from cohortlab.gateway.grant import TokenGrant
from cohortlab.gateway.ledger import Budget
from cohortlab.gateway.server import Gateway
from cohortlab.gateway.serving import listening
from cohortlab.gateway.stand_in import StandIn
from cohortlab.lab.models import Experiment

MODEL = "claude-sonnet-4-5"
HELLO = [{"role": "user", "content": "Hello"}]


class Served:
    def __init__(self, url, grant):
        self.url, self.grant = url, grant

    def post(self, path="/v1/messages", token=None, body=None, headers=(), **fields):
        """The status and the body."""
        body = body or json.dumps({"model": MODEL, "max_tokens": 1000, "messages": HELLO, **fields})
        with contextlib.closing(http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=60)) as connection:
            connection.request("POST", path, body, {"x-api-key": token or self.grant.token, **dict(headers)})
            response = connection.getresponse()
            return response.status, response.read()


@contextlib.contextmanager
def gateway(provider, cap=None, stand_in=None, **settings):
    ready, done = Future(), Future()

    async def serve():
        grant = TokenGrant(Experiment(**settings), Accounts(provider.env).open_to(settings.get("agent")), Budget(cap))
        async with (
            contextlib.aclosing(Gateway(provider.env)) as server,
            server.serve({grant.token: grant, "app": stand_in or StandIn()}) as accept,
            listening(accept) as url,
        ):
            ready.set_result(Served(url, grant))
            await asyncio.wrap_future(done)

    thread = threading.Thread(target=lambda: asyncio.run(serve()))
    thread.start()
    try:
        yield ready.result(30)
    finally:
        done.set_result(None)
        thread.join()
