"""The providers' own SDKs, as clients of the gateway, for the agent `api` and the judge."""

import asyncio
import contextlib
import functools
import importlib
import ssl
from collections.abc import AsyncIterator
from typing import Any

from cohortlab.gateway.providers import PROVIDERS
from cohortlab.gateway.server import listening
from cohortlab.sandbox.container import Acceptor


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
