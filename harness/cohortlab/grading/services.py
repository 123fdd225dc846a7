"""A restored service, as a functional check sees it."""

import asyncio
import json
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from cohortlab.sandbox.container import Result

if TYPE_CHECKING:
    from cohortlab.sandbox.sidecar import Sidecar


@dataclass(frozen=True)
class ServiceHandle:
    sidecar: "Sidecar"
    wait: Callable[[Coroutine[Any, Any, Result]], Result]

    def run(self, command: str, *, stdin: str | bytes = "", timeout: float = 120) -> Result:
        """Run a command in the service's container, as its user."""
        data = stdin.encode() if isinstance(stdin, str) else stdin
        return self.wait(asyncio.wait_for(self.sidecar.run(command, data), timeout))

    def sql(self, query: str, *, timeout: float = 60) -> list[dict[str, Any]]:
        if not (command := self.sidecar.config.sql):
            raise LookupError(f"the service '{self.sidecar.name}' has no `sql` command")
        return list(json.loads(self.run(command, stdin=query, timeout=timeout).check().stdout.strip() or "[]") or ())
