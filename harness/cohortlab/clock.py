"""Working time: it stands still while others make the work wait, and while the harness itself is held up."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Iterator

TICK_S = 0.25
STALL_S = 3  # a tick that is this late was held up by a stalled host, or by a suspended harness


class Clock:
    def __init__(self) -> None:
        self.stalls = 0  # of those that `after` has met
        self._counted = 0.0
        self._since = time.monotonic()
        self._pauses = 0
        self._excused_until = 0.0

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

    def excuse(self, since: float) -> None:
        """Give back the time from that moment of time.monotonic() until now. None is given back twice."""
        now = time.monotonic()
        self._counted -= min(max(0.0, now - max(since, self._excused_until)), self.elapsed)
        self._excused_until = now

    async def after(self, seconds: float) -> None:
        """Wait until the clock has gone on by this much."""
        end = self.elapsed + seconds
        while (left := end - self.elapsed) > 0:
            before = time.monotonic()
            await asyncio.sleep(min(max(left, 0.05), TICK_S))
            if time.monotonic() - before > STALL_S:
                self.stalls += 1
                self.excuse(before)

    async def limit[T](self, action: Awaitable[T], seconds: float) -> T:
        """asyncio.wait_for, by this clock."""
        acting, waiting = asyncio.ensure_future(action), asyncio.create_task(self.after(seconds))
        try:
            await asyncio.wait((acting, waiting), return_when=asyncio.FIRST_COMPLETED)
            if acting.done():
                return acting.result()
            raise TimeoutError
        finally:
            acting.cancel()
            waiting.cancel()
            await asyncio.gather(acting, waiting, return_exceptions=True)
