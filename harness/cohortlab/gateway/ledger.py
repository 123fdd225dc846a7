"""Tokens and cost, call by call."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cohortlab.gateway.meter import Meter
from cohortlab.history.records import Usage
from cohortlab.lab.models import Price

TOKEN_COUNTS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
BYTES_PER_TOKEN = 4
STREAMED_BYTES_PER_TOKEN = 30  # each event wraps a few tokens in about a hundred bytes
UNSTATED_OUTPUT_LIMIT = 128_000


@dataclass(frozen=True)
class Call:
    """One request to a provider. Its input tokens include the cached ones."""

    model: str
    status: int | None
    fault: str | None = None
    complete: bool = False
    estimated: bool = False
    cost_usd: float | None = 0
    input_tokens: int | None = 0
    output_tokens: int | None = 0
    cache_read_tokens: int | None = 0
    cache_write_tokens: int | None = 0
    role: str = "agent"  # or `app` for code under test, or `judge`
    attempt: int = 1

    @classmethod
    def unmetered(cls, model: str, fault: str | None = None) -> "Call":
        """An answer or a fault from a provider whose usage cannot be read."""
        unknown: dict[str, Any] = dict.fromkeys(("cost_usd", *TOKEN_COUNTS))
        return cls(model, None if fault else 200, fault, complete=not fault, **unknown)

    @property
    def tokens(self) -> int:
        """Those that are known."""
        return (self.input_tokens or 0) + (self.output_tokens or 0)


@dataclass(frozen=True)
class Tariff:
    """A model's prices: the lab's own if it gives any, and otherwise those that genai-prices lists."""

    provider: str
    model: str
    price: Price | None = None

    def cost(self, usage: object) -> float | None:
        import genai_prices

        counts = genai_prices.Usage.from_raw(usage)
        if price := self.price:
            fresh, output, read, written = (int(counts.reported_value(name)) for name in TOKEN_COUNTS)
            total = (fresh - read - written) * price.input + output * price.output
            total += read * (price.input if price.cache_read is None else price.cache_read)
            total += written * (price.input if price.cache_write is None else price.cache_write)
            return float(total) / 1e6
        try:
            return float(genai_prices.calc_price(counts, self.model, provider_id=self.provider).total_price)
        except LookupError:
            return None

    def cost_of(self, **counts: int) -> float | None:
        import genai_prices

        return self.cost(genai_prices.Usage(**counts))

    def worst_case(self, request_bytes: int, output_limit: int | None) -> float:
        """As if the request were dense in tokens, all written to the cache, and answered at full length."""
        tokens = 1 << (request_bytes // 2).bit_length()  # rounded up, so that few distinct sizes are priced
        return _worst_case(self, tokens, output_limit or UNSTATED_OUTPUT_LIMIT)

    def charge(self, meter: Meter, request_bytes: int, status: int | None, fault: str | None) -> Call:
        """The ledger's entry for a response that the provider began to send, or was still working on."""
        from genai_prices.data_snapshot import find_provider_by_id, get_snapshot

        reading, wire = meter.reading, meter.wire
        complete = reading.finished and not (fault or reading.error)
        try:
            provider = find_provider_by_id(get_snapshot().providers, self.provider)
            assert provider
            _, usage = provider.extract_usage({wire.usage_key: reading.usage}, api_flavor=wire.flavor)
            counts: dict[str, Any] = {name: int(usage.reported_value(name)) for name in TOKEN_COUNTS}
            if reading.finished:
                return Call(self.model, status, fault, complete, False, self.cost(usage), **counts)
        except (ValueError, TypeError):
            counts = {"input_tokens": request_bytes // BYTES_PER_TOKEN}
        counts["output_tokens"] = max(counts.get("output_tokens", 0), meter.size // STREAMED_BYTES_PER_TOKEN)
        return Call(self.model, status, fault, complete, True, self.cost_of(**counts), **counts)


@functools.lru_cache(maxsize=256)
def _worst_case(tariff: Tariff, input_tokens: int, output_tokens: int) -> float:
    return tariff.cost_of(input_tokens=input_tokens, cache_write_tokens=input_tokens, output_tokens=output_tokens) or 0


def total(calls: Sequence[Call], attempt: int = 1) -> Usage:
    """Nothing is known of a trial whose requests, if it made any, were all turned away. Turns are of one attempt."""
    if not (charged := [call for call in calls if call.complete or call.tokens]):
        return Usage()
    if any(call.input_tokens is None for call in charged):
        return Usage(cost_estimated=False)  # which tells a spend that is unknown from none
    costs = [call.cost_usd for call in charged if call.cost_usd is not None]
    estimated = any(call.estimated for call in charged)
    return Usage(
        turns=sum(call.complete and call.role == "agent" and call.attempt == attempt for call in charged) or None,
        cost_usd=round(sum(costs), 8) if len(costs) == len(charged) else None,
        cost_estimated=estimated,
        **{name: sum(getattr(call, name) for call in charged if call.role == "agent") for name in TOKEN_COUNTS},
    )
