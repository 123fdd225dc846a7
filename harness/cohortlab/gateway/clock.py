"""An agent's working time, which stands still while the gateway makes it wait."""

import asyncio
import contextlib
import time
from collections.abc import Iterator


class Clock:
    def __init__(self) -> None:
        self._counted = 0.0
        self._since = time.monotonic()
        self._pauses = 0

    @property
    def elapsed(self) -> float:
        return self._counted + (0 if self._pauses else time.monotonic() - self._since)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        self._counted = self.elapsed
        self._pauses += 1
        try:
            yield
        finally:
            self._pauses -= 1
            self._since = time.monotonic()

    def refund(self, seconds: float) -> None:
        """For a try that the provider wasted."""
        self._counted -= min(max(0.0, seconds), self.elapsed)

    async def after(self, seconds: float) -> None:
        end = self.elapsed + seconds
        while (left := end - self.elapsed) > 0:  # noqa: ASYNC110
            await asyncio.sleep(max(left, 0.05))
