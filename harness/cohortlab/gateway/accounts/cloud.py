"""What the clouds' accounts share: credentials that the cloud's own library finds, and renews as they expire."""

import asyncio
import importlib
import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

from cohortlab.errors import InfraError, LabError, MissingKey, Reason
from cohortlab.gateway.accounts.base import Account, Outgoing
from cohortlab.gateway.outbound import Trust
from cohortlab.gateway.providers import Provider, is_on


class CloudAccount(Account, ABC):
    extra: ClassVar[str]  # of cohortlab, which installs the library
    library: ClassVar[str]
    chain: ClassVar[str]  # what the cloud calls its search for credentials

    def __init__(self, provider: Provider, variables: Mapping[str, str]) -> None:
        super().__init__(provider, variables)
        self.trust, self._renewing = Trust(variables), threading.Lock()

    @property
    def needs_library(self) -> bool:
        """Otherwise a variable holds a key or a token, and `credentials` has it."""
        return not (self.credentials or self.skips_sign_in)

    @property
    def skips_sign_in(self) -> bool:
        """A company's gateway stands before the cloud, and signs for itself."""
        return self.provider.name == "anthropic" and is_on(self.variables, f"CLAUDE_CODE_SKIP_{self.kind.upper()}_AUTH")

    @property
    def proof(self) -> str:
        return "the gateway's own sign-in" if self.skips_sign_in else self.chain

    def require_library(self) -> None:
        try:
            importlib.import_module(self.library)
        except ImportError:
            raise LabError(f"{self.title} needs an extra: pip install 'cohortlab[{self.extra}]'") from None

    def check(self) -> None:
        if self.needs_library:
            self.require_library()
        super().check()

    def sign_in(self) -> None:
        try:
            if self.needs_library:
                self.sign(Outgoing(self.base_url, {}, b""))
        except LabError:
            raise
        except Exception as error:  # each library, and each program that it runs, has errors of its own
            raise MissingKey(f"{self._failure(error)}.", "Sign in again, or see docs/accounts.md.") from None

    @abstractmethod
    def sign(self, outgoing: Outgoing) -> Mapping[str, str]:
        """It blocks while the library renews the credentials."""

    def _sign_in_turn(self, outgoing: Outgoing) -> Mapping[str, str]:
        """Requests that come at once share one renewal."""
        with self._renewing:
            return self.sign(outgoing)

    async def authorize(self, outgoing: Outgoing) -> Mapping[str, str]:
        if not self.needs_library:
            return self.credentials
        try:
            return await asyncio.to_thread(self._sign_in_turn, outgoing)
        except Exception as error:  # its words may name a file of the host, and this goes into results.json
            detail = f"the credentials for {self.title} could not be renewed ({type(error).__name__})"
            reason = Reason.PROVIDER_DOWN if self.is_outage(error) else Reason.BAD_KEY
            raise InfraError(reason, f"{detail}. `cohortlab doctor` says why") from None

    @abstractmethod
    def is_outage(self, error: Exception) -> bool:
        """Whether the service that gives out credentials could not be reached, and so did not refuse."""

    def _failure(self, error: Exception) -> str:
        said = self.redact(" ".join(str(error).split()).encode(errors="replace"), error=True).decode()
        return f"There are no usable credentials for {self.title}: {said[:400].rstrip('.')}"
