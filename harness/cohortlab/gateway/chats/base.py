"""One conversation with a model, whatever its protocol."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from cohortlab.errors import InfraError, Reason
from cohortlab.gateway.grant import TokenGrant
from cohortlab.gateway.wires.base import Json
from cohortlab.policy import POLICY

Result = tuple["ToolRequest", str, bool]  # a call, its output, and whether it failed


@dataclass(frozen=True)
class Opening:
    """What a conversation starts with."""

    system: str
    prompt: str
    tools: Mapping[str, Json] = field(default_factory=dict)  # each has a `description` and `parameters`
    schema: Json | None = None  # of the JSON that the answer must be
    limit: int | None = None  # in tokens, on each answer with its thinking


@dataclass(frozen=True)
class ToolRequest:
    id: str
    name: str
    arguments: Json | None  # None where the model wrote something else


@dataclass(frozen=True)
class Reply:
    text: str
    requests: Sequence[ToolRequest]
    tokens: tuple[int, int] | None  # of input and output, as the client read them
    is_cut_short: bool  # by the limit on its length
    refusal: str | None = None  # the provider's explanation, where it gave one


class Cut(Exception):
    """The stream ended before its last event."""


class Refused(Exception):
    """The provider or the gateway answered with an error. The grant's monitor has recorded why."""

    def fault_of(self, grant: TokenGrant) -> InfraError:
        """The gateway's own account of it, where it has one."""
        return grant.monitor.fault or InfraError(Reason.PROVIDER_REJECTED, str(self)[:300])


class Chat(ABC):
    library: ClassVar[str]  # the module of its client

    def __init__(self, sdk: Any, url: str, http: Any, grant: TokenGrant, opening: Opening) -> None:
        self.sdk, self.url, self.http, self.grant, self.opening = sdk, url, http, grant, opening
        self.model, self.effort = str(grant.experiment.model), grant.experiment.effort
        self.messages: list[Any] = [{"role": "user", "content": opening.prompt}]

    @property
    def _settings(self) -> Json:
        """For an SDK's client. The gateway does the retrying and the timing out."""
        return {"api_key": self.grant.token, "max_retries": 0, "timeout": None, "http_client": self.http}

    async def ask(self) -> Reply:
        """After a cut stream it asks again. The gateway counts the tries, and refuses once there are too many."""
        import httpx2

        while True:
            try:
                return await self._ask()
            except (Cut, httpx2.TransportError, getattr(self.sdk, "APIConnectionError", Cut)) as error:
                if not self._may_heal:
                    raise Refused(str(error) or "The answer broke off.") from None
            except getattr(self.sdk, "APIError", Cut) as error:
                if getattr(error, "status_code", 200) != 200 or not self._may_heal:
                    raise Refused(str(error)) from None

    @property
    def _may_heal(self) -> bool:
        monitor = self.grant.monitor
        return bool(monitor.fault and POLICY[monitor.fault.reason].transient and not monitor.ended.is_set())

    @abstractmethod
    async def _ask(self) -> Reply: ...

    @abstractmethod
    def add_results(self, results: Sequence[Result]) -> None: ...


def arguments_in(text: str | None) -> Json | None:
    try:
        return dict(json.loads(text or "{}"))
    except ValueError, TypeError:
        return None
