"""The scripted model behind --rehearse, which drives real agents and measures no model.

It is served over the providers' protocols, on loopback, so that the gateway treats it as any other provider.
"""

import contextlib
import json
import secrets
from collections.abc import AsyncIterator, Mapping

from aiohttp import web

from cohortlab.gateway.accounts.base import Account
from cohortlab.gateway.forwarding import MAX_REQUEST_BYTES
from cohortlab.gateway.prices import BYTES_PER_TOKEN
from cohortlab.gateway.providers import PROVIDERS, Provider
from cohortlab.gateway.refusals import refusal_of
from cohortlab.gateway.wires import respond, wire_for
from cohortlab.gateway.wires.base import Conversation, Turn
from cohortlab.rehearsal.script import Script


class ScriptedAccount(Account):
    """It holds no key of the user's. It stands in for a router where they have one, so that the same API is spoken."""

    def __init__(self, provider: Provider, url: str, key: str, router: str | None) -> None:
        super().__init__(provider, {provider.url_variable: url, provider.key_variable: key})
        self._router = router

    @property
    def other_address(self) -> str | None:
        return self._router


class ScriptedProvider:
    def __init__(self, variables: Mapping[str, str]) -> None:
        self.url = ""
        self._routers = {name: provider.other_address(variables) for name, provider in PROVIDERS.items()}
        self._scripts: dict[str, Script] = {}
        self._secret = secrets.token_hex(16)  # other users of the host must not read the answers

    def accounts(self, script: Script) -> dict[str, Account]:
        folder = f"{self._secret}-{id(script.eval)}-{id(type(script.agent))}"
        self._scripts[folder] = script
        return {
            name: ScriptedAccount(each, f"{self.url}/{folder}{each.prefix}", self._secret, self._routers[name])
            for name, each in PROVIDERS.items()
        }

    async def handle(self, request: web.Request) -> web.Response:
        script, path = self._scripts.get(request.match_info["script"]), f"/{request.match_info['path']}"
        if not script or not (wire := wire_for(path)) or wire.flavor == "embeddings":
            raise web.HTTPNotFound
        body = await request.read()
        tokens = len(body) // BYTES_PER_TOKEN
        fields = json.loads(body)
        try:
            conversation = Conversation() if path.endswith(wire.counting) else wire.read(fields)
            if not self._routers[wire.provider] and (refusal := refusal_of(wire, path, fields)):  # it has its own rules
                return refusal.response()
        except AttributeError, LookupError, TypeError:
            raise web.HTTPBadRequest from None
        content = script.next_turn(conversation)
        turn = Turn(
            secrets.token_hex(8), wire.model(path, fields), content, tokens, len(str(content)) // BYTES_PER_TOKEN
        )
        return respond(wire, path, fields, turn)


@contextlib.asynccontextmanager
async def scripted_provider(variables: Mapping[str, str]) -> AsyncIterator[ScriptedProvider]:
    provider = ScriptedProvider(variables)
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
