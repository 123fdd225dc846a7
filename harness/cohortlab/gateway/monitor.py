"""How a token's work ends, and whose doing that is: one of its own limits, or a fault or a silence of the provider."""

import asyncio
import math
import time

from cohortlab.clock import Clock
from cohortlab.errors import InfraError, Reason
from cohortlab.gateway import faults
from cohortlab.results.records import StoppedBy

STALLED_S = 240  # a model may reason in silence for minutes


class WorkMonitor:
    def __init__(self) -> None:
        self.clock, self.ended = Clock(), asyncio.Event()
        self.stopped_by: StoppedBy | None = None
        self.failures, self.max_tries = 0, faults.MAX_TRIES  # in a row
        self.abandoned_tries = 0  # since the last answer, of requests that the agent hung up on
        self.abandoned: InfraError | None = None  # what a main request was hung up on for, until another is answered
        self.unqueued = Clock()  # it stands still only while a request waits for room in a budget
        self.fault: InfraError | None = None  # the last one, until a later call succeeds
        self.refusal: InfraError | None = None  # likewise, for a request that the token does not allow
        self.answering = False  # the model has begun an answer
        self.silent_since: dict[object, float] = {}  # by request under way, in time.monotonic()
        self._faulted_at = self._answered_at = -math.inf

    def heard(self, request: object) -> None:
        """A request has begun, or has had more of its answer. A long wait for that is not counted against the agent."""
        now = time.monotonic()
        if now - (since := self.silent_since.get(request, now)) > faults.GAVE_UP_S:
            self.clock.excuse(since)
        self.silent_since[request] = now

    @property
    def silence(self) -> float:
        """For how long the provider has left a request waiting, and has not finished a later one."""
        waiting = (since for since in self.silent_since.values() if since > self._answered_at)
        return time.monotonic() - min(waiting, default=time.monotonic())

    def note(self, fault: InfraError) -> None:
        """A fault that the trial may yet recover from."""
        if not self.ended.is_set():
            self.fault, self._faulted_at = fault, time.monotonic()

    def hung_up(self, fault: InfraError, tries: int, is_main: bool) -> None:
        """The agent would wait no longer. If it asks again, that request goes on counting from these tries."""
        if not self.ended.is_set():
            self.note(fault)
            self.abandoned_tries = max(self.abandoned_tries, tries)
            self.abandoned = fault if is_main else self.abandoned
            if tries >= self.max_tries:
                self.fail(fault)

    def stop(self, limit: StoppedBy) -> None:
        """End the trial at one of the agent's own limits. It is graded on what it left."""
        if not self.ended.is_set():
            self.stopped_by = limit
            self.ended.set()

    def fail(self, fault: InfraError) -> None:
        """End the trial with a fault that it will not recover from."""
        if not self.ended.is_set():
            self.fault = fault
            self.ended.set()

    def answered(self, began: float) -> None:
        """A whole answer shows recovery only if its request began after the fault."""
        if began < math.inf:
            self._answered_at = max(self._answered_at, began)
        if began >= self._faulted_at and not self.ended.is_set():
            self.fault, self.refusal, self.failures, self.abandoned_tries = None, None, 0, 0

    async def time_out(self, timeout: float) -> None:
        """Wait for the agent's time to run out. If it is then waiting for the provider, see whose doing that is."""
        end, stalled = self.clock.elapsed + timeout, min(STALLED_S, timeout / 2)
        while (left := end - self.clock.elapsed) > 0:
            await self.clock.after(left)
            waiting, patience = set(self.silent_since.items()), stalled
            while not waiting.isdisjoint(self.silent_since.items()) and self.silence:
                if self.silence > patience:
                    return self.blame_the_silence()
                patience = max(stalled, faults.GAVE_UP_S)
                await asyncio.sleep(0.05)

    def blame_the_silence(self) -> None:
        self.fail(InfraError(Reason.PROVIDER_DOWN, f"the provider was silent for {self.silence:.0f} s"))
