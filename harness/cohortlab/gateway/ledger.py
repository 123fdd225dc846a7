"""Tokens and cost, call by call, and the caps on them."""

import asyncio
import contextlib
import math
from collections.abc import AsyncIterator, Sequence

from cohortlab.errors import InfraError, Reason
from cohortlab.lab.models import Experiment
from cohortlab.results.records import Usage
from cohortlab.results.trial_folder import TOKEN_COUNTS, Call

UNPRICED_TOKEN_CAP = 2_000_000  # for calls that no budget in dollars can count


class Exhausted(Exception):
    def __init__(self, budget: Budget) -> None:
        self.budget = budget


class Budget:
    """Each request reserves its worst case. It waits for as long as those under way could use up all that is left.

    So the cap is passed by one request at most.
    """

    def __init__(self, cap: float | None, spent: float = 0) -> None:
        self.cap = math.inf if cap is None else cap
        self.spent = spent
        self._reserved: list[float] = []
        self._queue = asyncio.Lock()  # first come, first served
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
            while self._reserved and self.spent + sum(self._reserved) >= self.cap:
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

    def __init__(self, experiment: Experiment, run_budget: Budget, unpriced_cap: int | None = None) -> None:
        self.budget, self.run_budget = Budget(experiment.trial_budget_usd), run_budget
        self.calls: list[Call] = []
        self.turns = 0  # answered, or under way
        self._token_cap, self._unpriced_cap = experiment.trial_budget_tokens, unpriced_cap or UNPRICED_TOKEN_CAP

    @property
    def has_an_answer(self) -> bool:
        return any(call.complete for call in self.calls)

    @property
    def out_of_tokens(self) -> bool:
        cap = self._token_cap
        counted = [call for call in self.calls if cap or call.cost_usd is None]
        return sum(call.tokens for call in counted) >= (cap or self._unpriced_cap)

    def add(self, call: Call) -> None:
        self.calls.append(call)
        for budget in (self.budget, self.run_budget):
            budget.spent += call.cost_usd or 0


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
        refusals=sum(call.refused and call.role == "agent" and call.attempt == attempt for call in charged),
        **{name: sum(getattr(call, name) for call in charged if call.role == "agent") for name in TOKEN_COUNTS},
    )
