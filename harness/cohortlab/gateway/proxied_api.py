"""A way to one address that the lab declares, such as a hosted MCP server, with its credentials added outside."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import aiohttp
from aiohttp import web

from cohortlab.gateway.forwarding import MAX_REQUEST_BYTES, WITHHELD, refusal
from cohortlab.gateway.outbound import proxy_for
from cohortlab.gateway.redaction import Secrets, filled_in

NOT_RETURNED = frozenset(
    {"connection", "keep-alive", "transfer-encoding", "content-length", "content-encoding", "set-cookie"}
)


@dataclass(frozen=True)
class ProxiedApi:
    name: str
    url: str
    headers: Mapping[str, str] = field(repr=False)
    secrets: Secrets
    port: int | None = None  # an API has its own, and a request's path is added to its URL; an MCP server has neither

    @classmethod
    def declared(
        cls, name: str, url: str, headers: Mapping[str, str], variables: Mapping[str, str], port: int | None = None
    ) -> ProxiedApi:
        """With each ${NAME} in the headers filled in."""
        filled = {
            header: filled_in(text, variables, f"The header {header} of '{name}'") for header, text in headers.items()
        }
        secrets = Secrets(value for _, values in filled.values() for value in values)
        return cls(name, url, {header: text for header, (text, _) in filled.items()}, secrets, port)

    async def forward(
        self, session: aiohttp.ClientSession, report: Callable[[str | None], None], request: web.BaseRequest
    ) -> web.StreamResponse:
        """`report` hears of each request's fault, or None, and again if the answer breaks off. Of MCP, POSTs alone."""
        if not (request.raw_path.startswith("/") if self.port else request.path == "/mcp"):
            return refusal(404, "There is nothing at this path.")
        if {".", ".."} & set(request.path.split("/")):
            return refusal(400, "A path may not climb.")
        own = {header.lower() for header in self.headers}
        headers = [
            (name, value) for name, value in request.headers.items() if name.lower() not in WITHHELD | own | {"origin"}
        ]
        body = await request.clone(client_max_size=MAX_REQUEST_BYTES).read()
        response, counts, base = web.StreamResponse(), self.port or request.method == "POST", self.url.rstrip("/")
        try:
            async with session.request(
                request.method,
                base + request.raw_path if self.port else self.url,
                data=body or None,
                headers=[*headers, *self.headers.items()],
                proxy=proxy_for(self.url),
                allow_redirects=False,
            ) as answer:
                if counts:
                    # The credentials are the harness's, so their refusal is no fault of the agent's.
                    down = answer.status in (429, 502, 503, 504) or (answer.status == 401 and bool(self.headers))
                    report(f"answered {answer.status}" if down else None)
                response.set_status(answer.status)
                for name, value in answer.headers.items():
                    if self.port and name.lower() == "location" and value.startswith(f"{base}/"):
                        value = value.removeprefix(base)
                    if name.lower() not in NOT_RETURNED:
                        shown = self.secrets.redact(value.encode(errors="replace"), all_lengths=True)
                        response.headers.add(name, shown.decode())
                await response.prepare(request)
                held = b""
                async for chunk in answer.content.iter_any():
                    ready, held = self.secrets.split(held + chunk)
                    await response.write(ready)
                await response.write(held)
        except (aiohttp.ClientError, TimeoutError, ConnectionError) as error:
            if response.prepared:
                if counts and isinstance(error, aiohttp.ClientPayloadError):
                    report("broke off its answer")
                raise asyncio.CancelledError from None  # this drops the connection, as the upstream did
            report(f"could not be reached ({type(error).__name__})")
            return refusal(502, f"'{self.name}' could not be reached.")
        return response
