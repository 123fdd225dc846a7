"""The harness's own calls to a model, through the gateway: for the agent `api`, the judge and `doctor --live`."""

import asyncio
import contextlib
import functools
import importlib
import ssl
from collections.abc import AsyncIterator

from cohortlab.gateway.chats.anthropic import MessagesChat
from cohortlab.gateway.chats.base import Chat, Opening
from cohortlab.gateway.chats.google import GeminiChat
from cohortlab.gateway.chats.openai import CompletionsChat, ResponsesChat
from cohortlab.gateway.grant import TokenGrant
from cohortlab.gateway.providers import chosen_provider
from cohortlab.gateway.serving import listening
from cohortlab.sandbox.container import Acceptor


def kind_of_chat(grant: TokenGrant) -> type[Chat]:
    """OpenAI's newer models take tools only on Responses, which most routers and local servers do not speak."""
    if (provider := chosen_provider(grant.experiment)) != "openai":
        return MessagesChat if provider == "anthropic" else GeminiChat
    usual = "chat" if (account := grant.accounts.get(provider)) and account.other_address else "responses"
    return CompletionsChat if (grant.experiment.protocol or usual) == "chat" else ResponsesChat


@contextlib.asynccontextmanager
async def open_chat(gateway: Acceptor, grant: TokenGrant, opening: Opening) -> AsyncIterator[Chat]:
    kind = kind_of_chat(grant)
    sdk = await asyncio.to_thread(importlib.import_module, kind.library)  # it takes a second, while other trials stream
    import httpx2

    async def with_token(request: httpx2.Request) -> None:
        """Whatever headers the SDK has taken from the user's shell."""
        request.headers["x-api-key"] = grant.token

    client = httpx2.AsyncClient(trust_env=False, verify=_unused_tls(), event_hooks={"request": [with_token]})
    async with listening(gateway) as url, client as http:
        yield kind(sdk, url, http, grant, opening)


@functools.cache
def _unused_tls() -> ssl.SSLContext:
    """The gateway is plain HTTP on loopback, and loading the system's certificates for each trial is slow."""
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
