"""What a request cost, and the most that it could."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from cohortlab.gateway.meter import Meter
from cohortlab.gateway.wires.base import ModelRequest
from cohortlab.lab.models import Price
from cohortlab.results.trial_folder import TOKEN_COUNTS, Call

BYTES_PER_TOKEN = 4
DENSE_BYTES_PER_TOKEN = 2
STREAMED_BYTES_PER_TOKEN = 30  # each event wraps a few tokens in about a hundred bytes
MAX_WINDOW = 10**7  # in tokens, for a model whose own is not known
US_ONLY_PREMIUM = 1.1  # Anthropic's, which genai-prices does not list
USUAL_TIERS = ("auto", "default", "standard", "standard_only")
Tier = Mapping[str, str]


@dataclass(frozen=True)
class Tariff:
    """A model's prices: the lab's own if it gives any, and otherwise those that genai-prices lists."""

    seller: str | None  # by genai-prices' name; None where no request has a price
    model: str
    price: Price | None = None
    listed_as: str | None = None  # where the seller has another name for the model
    premium: float = 1  # over the listed prices

    def _listing(self, counts: Any, tier: Tier) -> Any:
        import genai_prices

        try:
            name = self.listed_as or self.model
            return self.seller and genai_prices.calc_price(counts, name, provider_id=self.seller, price_context=tier)
        except LookupError:
            return None

    def cost(self, usage: object, tier: Tier) -> float | None:
        import genai_prices

        counts = genai_prices.Usage.from_raw(usage)
        if price := self.price:
            fresh, output, read, written = (int(counts.reported_value(name)) for name in TOKEN_COUNTS)
            total = (fresh - read - written) * price.input + output * price.output
            total += read * (price.input if price.cache_read is None else price.cache_read)
            total += written * (price.input if price.cache_write is None else price.cache_write)
            return float(total) / 1e6
        premium = self.premium * (US_ONLY_PREMIUM if tier.get("inference_geo") == "us" else 1)
        return float(listing.total_price) * premium if (listing := self._listing(counts, tier)) else None

    def cost_of(self, tier: Tier | None = None, **counts: int) -> float | None:
        import genai_prices

        return self.cost(genai_prices.Usage(**counts), tier or {})

    def lacks(self, tier: Tier) -> bool:
        """Whether the list has no price for this tier, so that the standard one stands in for it."""
        special = {name: tier[name] for name in ("service_tier", "speed") if tier.get(name, "auto") not in USUAL_TIERS}
        sample = {"input_tokens": 1000, "output_tokens": 1000}
        return bool(special) and not self.price and self.cost_of(special, **sample) == self.cost_of({}, **sample)

    def worst_case(self, request: ModelRequest, usual_tier: Tier) -> float:
        """As if the request were dense in tokens, cached wherever it may be, and answered at full length."""
        wire, body = request.wire, request.body
        limit = max(0, int(wire.output_limit(request.fields) or 0)) or wire.longest_answer(self.model)
        may_cache = wire.provider != "anthropic" or b'"cache_control"' in body  # only Anthropic waits to be asked
        writes = ("cache_write_tokens",) * may_cache + ("cache_write_1h_tokens",) * (may_cache and b'"1h"' in body)
        asked = {**usual_tier, **wire.tier(request.fields)}
        tiers: tuple[Tier, ...] = ({}, usual_tier, asked)  # a cheaper one may not be granted
        return max(self.most(len(body), limit, writes, tuple(tier.items())) for tier in tiers)

    @functools.lru_cache(maxsize=1024)  # noqa: B019 (a tariff is a small value)
    def _most(self, tokens: int, limit: int, writes: tuple[str, ...], tier: tuple[tuple[str, str], ...]) -> float:
        import genai_prices

        listing = self._listing(genai_prices.Usage(input_tokens=1), {})
        window = (listing and listing.model.context_window) or MAX_WINDOW
        counts = {"input_tokens": min(tokens, window), "output_tokens": min(limit, window)}
        cached = counts | dict.fromkeys(writes, counts["input_tokens"])
        return max(self.cost_of(dict(tier), **each) or 0 for each in (counts, cached))

    def most(
        self, size: int, limit: int, writes: tuple[str, ...] = (), tier: tuple[tuple[str, str], ...] = ()
    ) -> float:
        """For a request of this many bytes. Its size is rounded up by a sixteenth at most, so that few are priced."""
        tokens = -(-size // DENSE_BYTES_PER_TOKEN)
        step = 1 << max(0, tokens.bit_length() - 5)
        return self._most(-(-tokens // step) * step, limit, writes, tier)

    def charge(self, meter: Meter, request_bytes: int, status: int | None, fault: str | None) -> Call:
        """The ledger's entry for a response that the provider began to send, or was still working on."""
        from genai_prices.data_snapshot import find_provider_by_id, get_snapshot

        reading, wire = meter.reading, meter.wire
        complete = reading.finished and not (fault or reading.error)
        entry = functools.partial(Call, self.model, status, fault, complete, refused=reading.refused)
        try:
            provider = find_provider_by_id(get_snapshot().providers, wire.provider)
            assert provider
            _, usage = provider.extract_usage({wire.usage_key: reading.usage}, api_flavor=wire.flavor)
            counts: dict[str, Any] = {name: int(usage.reported_value(name)) for name in TOKEN_COUNTS}
            if reading.finished:
                cost = self.cost(usage, reading.tier)
                return entry(cost is not None and self.lacks(reading.tier), cost, **counts)
        except ValueError, TypeError:
            counts = {"input_tokens": request_bytes // BYTES_PER_TOKEN}
        counts["output_tokens"] = max(counts.get("output_tokens", 0), meter.size // STREAMED_BYTES_PER_TOKEN)
        return entry(True, self.cost_of(reading.tier, **counts), **counts)
