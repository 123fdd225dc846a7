"""Tokens and cost, call by call, and the caps on them."""

import asyncio
import contextlib
import functools
import math
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from typing import Any

from cohortlab.errors import InfraError, Reason
from cohortlab.gateway.meter import Meter
from cohortlab.lab.models import Experiment, Price
from cohortlab.results.records import Usage
from cohortlab.results.trial_folder import TOKEN_COUNTS, Call

UNPRICED_TOKEN_CAP = 2_000_000  # for calls that no budget in dollars can count
BYTES_PER_TOKEN = 4
STREAMED_BYTES_PER_TOKEN = 30  # each event wraps a few tokens in about a hundred bytes
UNSTATED_OUTPUT_LIMIT = 128_000


class Exhausted(Exception):
    def __init__(self, budget: "Budget") -> None:
        self.budget = budget


class Budget:
    """Each request reserves its worst case. One that does not fit waits, and then goes alone if money remains.

    So the cap is passed by one request at most.
    """

    def __init__(self, cap: float | None, spent: float = 0) -> None:
        self.cap = math.inf if cap is None else cap
        self.spent = spent
        self._reserved: list[float] = []
        self._queue = asyncio.Lock()  # first come, first served, so that small requests cannot starve a large one
        self._released = asyncio.Event()

    @property
    def exhausted(self) -> bool:
        return self.spent >= self.cap

    @property
    def fault(self) -> InfraError:
        return InfraError(Reason.RUN_BUDGET, f"the run's budget of ${self.cap:g} is spent")

    @contextlib.asynccontextmanager
    async def reserve(self, worst_case: float) -> AsyncIterator[None]:
        """Add the real cost to `spent` before leaving."""
        async with self._queue:
            while self._reserved and self.spent + sum(self._reserved) + worst_case > self.cap:
                self._released.clear()
                await self._released.wait()
            if self.exhausted:
                raise Exhausted(self)
            self._reserved.append(worst_case)
        try:
            yield
        finally:
            self._reserved.remove(worst_case)
            self._released.set()


class Ledger:
    """What one token has spent, against its own limits and the run's."""

    def __init__(self, experiment: Experiment, run_budget: Budget) -> None:
        self.budget, self.run_budget = Budget(experiment.trial_budget_usd), run_budget
        self.calls: list[Call] = []
        self.turns = 0  # answered, or under way
        self._token_cap = experiment.trial_budget_tokens

    @property
    def has_an_answer(self) -> bool:
        return any(call.complete for call in self.calls)

    @property
    def out_of_tokens(self) -> bool:
        cap = self._token_cap
        counted = [call for call in self.calls if cap or call.cost_usd is None]
        return sum(call.tokens for call in counted) >= (cap or UNPRICED_TOKEN_CAP)

    def add(self, call: Call) -> None:
        self.calls.append(call)
        for budget in (self.budget, self.run_budget):
            budget.spent += call.cost_usd or 0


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
