"""An account: where a model request goes, in what form, with which credentials, and at what price."""

import contextlib
import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar
from urllib.parse import urlencode, urlsplit

from yarl import URL

from cohortlab.errors import LabError
from cohortlab.files import digest
from cohortlab.gateway.meter import error_in, parse_object
from cohortlab.gateway.outbound import proxy_for
from cohortlab.gateway.prices import Tariff
from cohortlab.gateway.providers import Provider
from cohortlab.gateway.redaction import Secrets
from cohortlab.gateway.wires.base import Json, ModelRequest
from cohortlab.lab.models import Price

MIN_HEADER_SECRET = 6  # a shorter value, such as a version, would be struck out of every error


@dataclass
class Outgoing:
    """A request as it leaves the gateway, but for its credentials."""

    url: str
    headers: dict[str, str]
    body: bytes


class Account:
    """The provider's own API, or a server that speaks it, with a key in a header. The other kinds subclass it."""

    kind = ""  # its name in results, where that is not the provider's
    title = ""
    only_for: ClassVar[str | None] = None  # the one agent that may use it
    token_cap: ClassVar[int | None] = None  # for each trial, where it has no price
    has_structured_output: ClassVar[bool] = True

    def __init__(self, provider: Provider, variables: Mapping[str, str]) -> None:
        self.provider, self.variables = provider, variables
        self.kind, self.title = self.kind or provider.name, self.title or provider.title
        self.secrets = Secrets(())
        self.default_tier: Mapping[str, str] | None = None  # as its answers have shown it

    def secret(self, name: str) -> str | None:
        """A variable's value, which from now on is struck out of all that comes back."""
        value = self.variables.get(name, "").strip()
        if not (value.isascii() and value.isprintable()):
            raise LabError(f"{name} holds a character that no key has. Paste it again.")
        self.secrets.add(value)
        return value or None

    def address_in(self, name: str) -> str | None:
        if not (url := self.variables.get(name, "").strip()):
            return None
        with contextlib.suppress(ValueError):
            parts = URL(url)
            if parts.scheme in ("http", "https") and parts.host and not (parts.user or parts.password or parts.query):
                return str(parts).rstrip("/")
        raise LabError(f"{name} must be an http:// or https:// address, with no login or query.")

    @property
    def key_variable(self) -> str:
        return self.provider.key_variable

    @property
    def key(self) -> str:
        return self.secret(self.key_variable) or ""

    @property
    def other_address(self) -> str | None:
        """That of a gateway, a router or a local server that stands in the service's place."""
        return self.base_url if self.provider.other_address(self.variables) else None

    @cached_property
    def base_url(self) -> str:
        return self.address_in(self.provider.url_variable) or self.provider.default_url

    @cached_property
    def credentials(self) -> dict[str, str]:
        """The headers that prove the account, where they do not change."""
        return {self.provider.key_header: self.provider.key_format.format(self.key)}

    @cached_property
    def own_headers(self) -> dict[str, str]:
        """Those that the user's variables add to every request. Their values count as secrets."""
        headers = {name.lower(): value for name, value in self._declared_headers()}
        for name, value in headers.items():
            parts = () if name == "anthropic-beta" else (value, value.rpartition(" ")[2])
            self.secrets.add(*(part for part in parts if len(part) >= MIN_HEADER_SECRET))
        return headers

    def _declared_headers(self) -> Iterator[tuple[str, str]]:
        return iter(())

    def check(self) -> None:
        """Raises LabError for a variable that needs mending. It reaches no other host."""
        _ = self.base_url, self.credentials, self.own_headers

    def sign_in(self) -> None:
        """Raises MissingKey unless there are credentials. It may reach the cloud's own service for them."""

    @cached_property
    def route(self) -> str:
        """As results.json records it. That file is committed, so it gets no address."""
        other = self.other_address
        return f"{self.kind} via {digest(urlsplit(other).hostname)[:6]}" if other else self.kind

    @property
    def proof(self) -> str:
        """Where its credentials come from, in words."""
        return self.key_variable

    def __str__(self) -> str:
        place = f"{urlsplit(other).netloc} in place of " if (other := self.other_address) else ""
        headers = f" and the headers {', '.join(self.own_headers)}" * bool(self.own_headers)
        return f"{place}{self.title}, with {self.proof}{headers}"

    def model_id(self, model: str) -> str:
        """This account's name for a model. Its own names stay as they are."""
        return model

    def tariff(self, model: str, price: Price | None) -> Tariff:
        return Tariff(self.provider.name, model, price)

    @property
    def dearest_default(self) -> Mapping[str, str]:
        """The tier at which a request that names none may be served. A router has prices of its own."""
        if self.default_tier is None and not self.other_address:
            return self.provider.dearest_tier
        return self.default_tier or {}

    def tier_in(self, headers: Mapping[str, str]) -> dict[str, str]:
        """What an answer's headers say of its tier."""
        return {}

    def url(self, path: str) -> str:
        return self.base_url + path.removeprefix(self.provider.prefix)

    @property
    def proxy(self) -> str | None:
        return proxy_for(self.base_url)

    def serves(self, request: ModelRequest) -> bool:
        return request.wire.cloud in (None, self.kind)

    def outgoing(self, request: ModelRequest) -> Outgoing:
        headers = {**request.headers, **self.own_headers}
        if "anthropic-beta" in request.headers and "anthropic-beta" in self.own_headers:
            headers["anthropic-beta"] += f",{request.headers['anthropic-beta']}"
        return Outgoing(self.url(request.path) + query_of(request), headers, request.body)

    async def authorize(self, outgoing: Outgoing) -> Mapping[str, str]:
        """The headers that prove the account for this very request. Raises InfraError."""
        return self.credentials

    def decoder(self, content_type: str) -> Callable[[bytes], bytes] | None:
        """For an answer that is a stream, what turns its bytes into server-sent events."""
        return bytes if content_type == "text/event-stream" else None

    def error_in(self, body: bytes, headers: Mapping[str, str]) -> Json | None:
        """Of an answer whose status is not 200. Google puts a stream's error in a list."""
        return error_in(parse_object(body.strip().removeprefix(b"[").removesuffix(b"]")))

    def redact(self, data: bytes, *, error: bool = False) -> bytes:
        return self.secrets.redact(data, all_lengths=error)


def query_of(request: ModelRequest) -> str:
    return f"?{urlencode(request.query)}" if request.query else ""


def as_body(fields: Json) -> bytes:
    return json.dumps(fields, separators=(",", ":")).encode()
