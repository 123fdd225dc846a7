"""A cap on spend that holds when requests overlap."""

import asyncio
import contextlib
import math
from collections.abc import AsyncIterator

from cohortlab.errors import InfraError, Reason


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
