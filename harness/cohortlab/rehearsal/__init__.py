"""The scripted model behind --rehearse, which drives real agents and measures no model.

It is served over the providers' protocols, on loopback, so that the gateway treats it as any other upstream.
"""

import contextlib
import json
import secrets
from collections.abc import AsyncIterator

from aiohttp import web

from cohortlab.gateway.forwarding import MAX_REQUEST_BYTES
from cohortlab.gateway.ledger import BYTES_PER_TOKEN
from cohortlab.gateway.providers import PROVIDERS, Upstream
from cohortlab.gateway.wires import counts_tokens, respond, wire_for
from cohortlab.gateway.wires.base import Conversation, Turn
from cohortlab.rehearsal.script import Script


class ScriptedProvider:
    def __init__(self) -> None:
        self.url = ""
        self._scripts: dict[str, Script] = {}
        self._secret = secrets.token_hex(16)  # other users of the host must not read the answers

    def upstreams(self, script: Script) -> dict[str, Upstream]:
        name = f"{self._secret}-{id(script.eval)}-{id(type(script.agent))}"
        self._scripts[name] = script
        return {
            provider.name: Upstream(provider, f"{self.url}/{name}{provider.prefix}", self._secret)
            for provider in PROVIDERS.values()
        }

    async def handle(self, request: web.Request) -> web.Response:
        script, path = self._scripts.get(request.match_info["script"]), f"/{request.match_info['path']}"
        if not script or not (wire := wire_for(path)) or wire.flavor == "embeddings":
            raise web.HTTPNotFound
        body = await request.read()
        tokens = len(body) // BYTES_PER_TOKEN
        fields = json.loads(body)
        try:
            conversation = Conversation() if counts_tokens(path) else wire.read(fields)
        except (AttributeError, LookupError, TypeError):
            raise web.HTTPBadRequest from None
        content = script.next_turn(conversation)
        turn = Turn(
            secrets.token_hex(8), wire.model(path, fields), content, tokens, len(str(content)) // BYTES_PER_TOKEN
        )
        return respond(wire, path, fields, turn)


@contextlib.asynccontextmanager
async def scripted_provider() -> AsyncIterator[ScriptedProvider]:
    provider = ScriptedProvider()
    app = web.Application(client_max_size=MAX_REQUEST_BYTES)
    app.router.add_post("/{script}/{path:.+}", provider.handle)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        provider.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
        yield provider
    finally:
        await runner.cleanup()
