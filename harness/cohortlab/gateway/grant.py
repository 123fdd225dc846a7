"""What one token is good for."""

import math
import secrets
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from aiohttp import web

from cohortlab.gateway.accounts.base import Account
from cohortlab.gateway.ledger import Budget, Ledger
from cohortlab.gateway.monitor import WorkMonitor
from cohortlab.gateway.providers import PROVIDERS
from cohortlab.gateway.wires.base import Json, Wire
from cohortlab.lab.models import Experiment
from cohortlab.results.trial_folder import Call

PORT = 47811  # on the container's own loopback
GATEWAY_URL = f"http://127.0.0.1:{PORT}"


def variables_for(token: str, providers: Iterable[str]) -> dict[str, str]:
    """These providers' usual variables, holding a token and the gateway's address."""
    return {
        name: value
        for provider in map(PROVIDERS.__getitem__, providers)
        for name, value in ((provider.key_variable, token), (provider.url_variable, GATEWAY_URL + provider.prefix))
    }


@dataclass(eq=False)
class TokenGrant:
    """A stand-in for the provider's key, which is good for one experiment's model and budget."""

    experiment: Experiment
    accounts: Mapping[str, Account]  # by provider
    run_budget: Budget
    on_request: Callable[[Wire, Json], None] = lambda wire, request: None  # may raise InfraError
    on_call: Callable[[Call], None] = lambda call: None
    models: Sequence[str] = ()  # in place of the experiment's one
    relay: Callable[[web.BaseRequest], Awaitable[web.StreamResponse]] | None = None  # an agent's own protocol
    token: str = field(default_factory=lambda: f"trial-{secrets.token_hex(16)}")
    monitor: WorkMonitor = field(default_factory=WorkMonitor)

    def __post_init__(self) -> None:
        cap = max((account.token_cap or 0 for account in self.accounts.values()), default=None)
        self.ledger = Ledger(self.experiment, self.run_budget, cap)
        self.routes: set[str] = set()  # of the accounts that it has used

    @property
    def variables(self) -> dict[str, str]:
        """Every provider's usual variables, holding the token and the gateway's address."""
        return variables_for(self.token, (name for name, provider in PROVIDERS.items() if provider.metered))

    def allows(self, model: str, account: Account | None = None) -> bool:
        """By its own name, or by the account's."""
        own = self.models or list(filter(None, [self.experiment.model]))
        return not own or model in own or (account is not None and model in map(account.model_id, own))

    def record(self, call: Call, began: float = math.inf) -> None:
        self.ledger.add(call)
        if call.complete:
            self.monitor.answered(began)
        self.on_call(call)
