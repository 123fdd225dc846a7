"""The one way to set up an eval's containers: for its agent, for grading, and for `cohortlab shell`."""

import asyncio
import contextlib
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from cohortlab.errors import InfraError, Reason, UnusableWork
from cohortlab.files import Tree
from cohortlab.lab.evals import Eval
from cohortlab.lab.suites import Suite
from cohortlab.results.trial_folder import TrialFolder
from cohortlab.sandbox import snapshot
from cohortlab.sandbox.container import Container, trial_container
from cohortlab.sandbox.engine import Engine
from cohortlab.sandbox.services import Services
from cohortlab.sandbox.sidecar import ServiceBroke, Sidecar

Phase = Literal["agent", "grading"]


class Network(Protocol):
    """All that a container can reach outside itself."""

    def opened(self) -> contextlib.AbstractAsyncContextManager[object]: ...

    def connect(self, container: Container) -> Mapping[str, str]:
        """Returns the variables that lead there."""


class Sandbox(NamedTuple):
    container: Container
    services: Services  # ready, and not yet seeded
    env: Mapping[str, str]  # for the container's commands


@dataclass(frozen=True)
class SandboxFactory:
    engine: Engine
    runtime: str  # the suite's image
    suite: Suite
    eval: Eval
    start: Tree
    remote: Tree
    phase: Phase

    @contextlib.asynccontextmanager
    async def opened(self, network: Network | None, image: str | None = None) -> AsyncIterator[Sandbox]:
        """A fresh container. The services are on its loopback, or behind the ports that it may reach."""
        engine, suite, limits = self.engine, self.suite, self.suite.config.limits
        env = {**suite.config.env, **suite.variables_of(self.eval, exported_only=False), "COHORTLAB_PHASE": self.phase}
        sidecars = {name: Sidecar(engine, name, config, env) for name, config in suite.services_of(self.eval).items()}
        async with contextlib.AsyncExitStack() as stack:
            if network:  # first, so that requests under way are settled after the container's end
                await stack.enter_async_context(network.opened())
            hub = container = await stack.enter_async_context(trial_container(engine, image or self.runtime, limits))
            if (reach := _forwarded_ports(suite, self.eval, self.phase)) is not None:
                hub = await stack.enter_async_context(trial_container(engine, self.runtime, limits))
                for port in reach:
                    container.forward(port, hub)
            services = Services(sidecars, hub, self.start, self.remote)
            await services.start(suite, self.runtime)
            env = {**(network.connect(container) if network else {}), **suite.config.env}
            yield Sandbox(container, services, env | suite.variables_of(self.eval))
            hub.channel.raise_if_lost()

    async def restore(self, sandbox: Sandbox, work: TrialFolder, leave_out: Sequence[str] = ()) -> None:
        await sandbox.services.restore(work.services)
        await snapshot.restore(sandbox.container, self.suite.config.state, work.snapshot, leave_out)

    async def blame(self, broke: ServiceBroke, seconds: float) -> Exception:
        """The work's fault, if fresh services that nobody touches last that long, and can be saved and restored."""
        try:
            with tempfile.TemporaryDirectory() as folder:
                for phase in ("agent", "grading"):
                    async with replace(self, phase=phase).opened(None) as (_, services, _):
                        await services.seed(all_of_them=phase == "agent")
                        if phase == "grading":
                            await services.restore(Path(folder))
                        await asyncio.sleep(seconds if phase == self.phase else 0)
                        await (services.save(Path(folder)) if phase == "agent" else services.raise_if_dead())
        except InfraError:
            return InfraError(Reason.SERVICE_LOST, f"{broke}\nIt also fails where no work has touched it.")
        return UnusableWork(f"the work broke a service: {broke}")


def _forwarded_ports(suite: Suite, eval_: Eval, phase: Phase) -> tuple[int, ...] | None:
    """None where the services are on the trial's own loopback, and not behind a second container."""
    return suite.mode_of(eval_).reach if phase == "agent" and suite.services_of(eval_) else None


def container_count(suite: Suite, eval_: Eval, phase: Phase) -> int:
    """How many containers a trial has at once: its own, its services', and any that those are behind."""
    return 1 + len(suite.services_of(eval_)) + (_forwarded_ports(suite, eval_, phase) is not None)
