"""What one trial's token allows, and what was done with it."""

import asyncio
import math
import secrets
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from aiohttp import web

from cohortlab.clock import Clock
from cohortlab.errors import InfraError
from cohortlab.gateway import faults
from cohortlab.gateway.budget import Budget
from cohortlab.gateway.ledger import Call
from cohortlab.gateway.providers import PROVIDERS, Upstream
from cohortlab.gateway.wires.base import Json, Wire
from cohortlab.history.records import StoppedBy
from cohortlab.lab.models import Experiment

PORT = 47811  # on the container's own loopback
URL = f"http://127.0.0.1:{PORT}"
UNPRICED_TOKEN_CAP = 2_000_000  # for calls that no budget in dollars can count


def variables_for(token: str, providers: Iterable[str]) -> dict[str, str]:
    """These providers' usual variables, holding a token and the gateway's address."""
    return {
        name: value
        for provider in map(PROVIDERS.__getitem__, providers)
        for name, value in ((provider.key_variable, token), (provider.url_variable, URL + provider.prefix))
    }


@dataclass(eq=False)
class Grant:
    experiment: Experiment
    upstreams: Mapping[str, Upstream]
    run_budget: Budget
    on_request: Callable[[Wire, Json], None] = lambda wire, request: None  # may raise InfraError
    on_call: Callable[[Call], None] = lambda call: None
    models: Sequence[str] = ()  # in place of the experiment's one
    relay: Callable[[web.BaseRequest], Awaitable[web.StreamResponse]] | None = None  # an agent's own protocol
    token: str = field(default_factory=lambda: f"trial-{secrets.token_hex(16)}")
    clock: Clock = field(default_factory=Clock)
    calls: list[Call] = field(default_factory=list)
    turns: int = 0  # answered, or under way
    failures: int = 0  # in a row
    fault: InfraError | None = None  # the last one, until a later call succeeds
    refusal: InfraError | None = None  # likewise, for a request that the token does not allow
    answering: bool = False  # the model has begun an answer
    stopped_by: StoppedBy | None = None
    ended: asyncio.Event = field(default_factory=asyncio.Event)
    silent_since: dict[object, float] = field(default_factory=dict)  # by request under way, in time.monotonic()

    def __post_init__(self) -> None:
        self._faulted_at = self._answered_at = -math.inf
        self.budget = Budget(self.experiment.trial_budget_usd)

    @property
    def variables(self) -> dict[str, str]:
        return variables_for(self.token, (name for name, provider in PROVIDERS.items() if provider.metered))

    def allows(self, model: str) -> bool:
        return model in self.models if self.models else self.experiment.model in (None, model)

    @property
    def out_of_tokens(self) -> bool:
        cap = self.experiment.trial_budget_tokens
        counted = [call for call in self.calls if cap or call.cost_usd is None]
        return sum(call.tokens for call in counted) >= (cap or UNPRICED_TOKEN_CAP)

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

    def record(self, call: Call, began: float = math.inf) -> None:
        """A success shows recovery only if its request began after the fault."""
        self.calls.append(call)
        for budget in (self.budget, self.run_budget):
            budget.spent += call.cost_usd or 0
        if call.complete and began < math.inf:
            self._answered_at = max(self._answered_at, began)
        if call.complete and began >= self._faulted_at and not self.ended.is_set():
            self.fault, self.refusal, self.failures = None, None, 0
        self.on_call(call)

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
