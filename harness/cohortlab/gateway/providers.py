"""Where each provider is, which variables hold its key and address, and keeping that key out of what comes back."""

import functools
import json
import re
import urllib.request
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import quote, urlsplit

from cohortlab.errors import LabError, MissingKey

MIN_LENGTH = 16  # a shorter one, such as the placeholder `none`, may be a word too


class Secrets:
    def __init__(self, values: Iterable[str]) -> None:
        self._spellings: dict[bytes, int] = {}
        for value in sorted(filter(None, values), key=len, reverse=True):
            escaped = json.dumps(value)[1:-1]
            for spelling in (value, escaped, escaped.replace("/", "\\/"), quote(value, safe="")):
                self._spellings[spelling.encode()] = len(value)

    def redact(self, data: bytes, *, all_lengths: bool = False) -> bytes:
        for spelling, length in self._spellings.items():
            if all_lengths or length >= MIN_LENGTH:
                data = data.replace(spelling, b"[key]")
        return data

    def split(self, data: bytes) -> tuple[bytes, bytes]:
        """For a stream: what can go on now, redacted, and the end that may be the start of a secret."""
        data = self.redact(data, all_lengths=True)
        starts = (size for each in self._spellings for size in range(1, len(each)) if data.endswith(each[:size]))
        cut = len(data) - max(starts, default=0)
        return data[:cut], data[cut:]


@dataclass(frozen=True)
class Provider:
    name: str
    key_variable: str
    url_variable: str
    default_url: str
    key_header: str
    key_format: str = "{}"
    prefix: str = ""  # the start of each path that this provider's base URL already includes
    metered: bool = True  # the gateway can read its turns, tokens and cost


BEARER = ("authorization", "Bearer {}")
GOOGLE = "https://generativelanguage.googleapis.com"
PROVIDERS = {
    provider.name: provider
    for provider in (
        Provider("anthropic", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "https://api.anthropic.com", "x-api-key"),
        Provider("openai", "OPENAI_API_KEY", "OPENAI_BASE_URL", "https://api.openai.com/v1", *BEARER, "/v1"),
        Provider("google", "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL", GOOGLE, "x-goog-api-key"),
        Provider("cursor", "CURSOR_API_KEY", "CURSOR_BACKEND_URL", "https://api2.cursor.sh", *BEARER, metered=False),
    )
}


@dataclass(frozen=True)
class Upstream:
    provider: Provider
    base_url: str
    key: str = field(repr=False)

    def url(self, path: str) -> str:
        return self.base_url.rstrip("/") + path.removeprefix(self.provider.prefix)

    @property
    def credentials(self) -> dict[str, str]:
        return {self.provider.key_header: self.provider.key_format.format(self.key)}

    @property
    def proxy(self) -> str | None:
        return proxy_for(self.base_url)

    @cached_property
    def _secrets(self) -> Secrets:
        return Secrets([self.key])

    def redact(self, data: bytes, *, error: bool = False) -> bytes:
        return self._secrets.redact(data, all_lengths=error)


def provider_of(model: str) -> str:
    """For an agent that speaks more than one protocol. OpenAI's is the one that local servers and routers share."""
    return "anthropic" if model.startswith("claude") else "openai"


@functools.lru_cache(maxsize=64)
def proxy_for(url: str) -> str | None:
    """The host's proxy for an address. aiohttp's own look-up runs in a thread for every request."""
    parts = urlsplit(url)
    direct = parts.hostname in ("localhost", "127.0.0.1", "::1") or urllib.request.proxy_bypass(parts.hostname or "")
    return None if direct else urllib.request.getproxies().get(parts.scheme)


def upstreams(variables: Mapping[str, str]) -> dict[str, Upstream]:
    """The providers for which there is a key."""
    found = {}
    for provider in PROVIDERS.values():
        if key := variables.get(provider.key_variable, "").strip():
            url = variables.get(provider.url_variable, provider.default_url).strip()
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.username or parts.query:
                raise LabError(
                    f"{provider.url_variable} must be an http:// or https:// address, with no login or query."
                )
            if not (key.isascii() and key.isprintable()):
                raise LabError(f"{provider.key_variable} holds a character that no key has. Paste it again.")
            found[provider.name] = Upstream(provider, url, key)
    return found


def filled_in(text: str, variables: Mapping[str, str], who: str) -> tuple[str, list[str]]:
    """The text with each ${NAME} replaced by its value, and those values."""
    for name in (names := re.findall(r"\$\{(\w+)\}", text)):
        if name not in variables:
            raise MissingKey(f"{who} needs {name}.", "Set it in the shell or in .env.")
    values = {name: variables[name].strip() for name in names}
    return re.sub(r"\$\{(\w+)\}", lambda match: values[match[1]], text), list(values.values())
