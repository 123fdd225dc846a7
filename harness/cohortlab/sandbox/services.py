"""An eval's services: started, seeded, saved and restored together."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Mapping
from pathlib import Path
from typing import Literal

from cohortlab.errors import InfraError, Reason
from cohortlab.files import Tree, under
from cohortlab.lab.evals import Eval
from cohortlab.lab.suites import Suite
from cohortlab.sandbox import snapshot
from cohortlab.sandbox.container import Container, trial_container
from cohortlab.sandbox.engine import ENGINE_ERRORS, Engine
from cohortlab.sandbox.sidecar import Sidecar

Phase = Literal["agent", "grading"]
DEAD = "sleep 2147483646"  # what images/service/boot.sh becomes once its service has failed


class Services:
    def __init__(self, sidecars: Mapping[str, Sidecar], hub: Container) -> None:
        self.sidecars, self._hub = sidecars, hub

    async def raise_if_dead(self) -> None:
        """Work that met a dead service says nothing about the agent. Stop the agent's processes first."""
        if self.sidecars and not (await self._hub.run(["pgrep", "-fx", DEAD])).exit_code:
            for sidecar in self.sidecars.values():
                await sidecar.raise_if_ended("keep running")

    async def seed(self, all_of_them: bool = True) -> None:
        """Otherwise only those that have no state to restore."""
        for sidecar in self.sidecars.values():
            if sidecar.config.seed and (all_of_them or not sidecar.config.restore):
                await sidecar.step("seed", sidecar.config.seed)

    async def save(self, folder: Path) -> None:
        """The agent may have brought a fault here about, so one earns it no fresh attempt."""
        try:
            await self.raise_if_dead()
            for name, sidecar in self.sidecars.items():
                if sidecar.config.save:
                    with snapshot.bounded_file(folder / "services" / name) as write:
                        await sidecar.step("save its state", sidecar.config.save, stdout=write)
        except InfraError as fault:
            self._hub.channel.raise_if_lost()
            raise InfraError(Reason.SERVICE_LOST, str(fault)) from None

    async def restore(self, folder: Path) -> None:
        for name, sidecar in self.sidecars.items():
            if sidecar.config.restore:
                if not (state := folder / "services" / name).is_file():
                    raise sidecar.fault("has no saved state in this trial")
                await sidecar.step("restore its state", sidecar.config.restore, stdin=state)


def _forwarded_ports(suite: Suite, found: Eval, phase: Phase) -> tuple[int, ...] | None:
    """None where the services are on the trial's own loopback, and not behind a second container."""
    return suite.mode_of(found).reach if phase == "agent" and suite.services_of(found) else None


def container_count(suite: Suite, found: Eval, phase: Phase) -> int:
    """How many containers a trial has at once: its own, its services', and any that those are behind."""
    return 1 + len(suite.services_of(found)) + (_forwarded_ports(suite, found, phase) is not None)


@contextlib.asynccontextmanager
async def running_services(
    engine: Engine,
    container: Container,
    runtime: str,
    suite: Suite,
    found: Eval,
    start: Tree,
    remote: Tree,
    phase: Phase,
) -> AsyncIterator[Services]:
    """Ready, and not yet seeded. They are on the container's loopback, or behind the ports that its mode may reach."""
    env = {**suite.config.env, **suite.variables_of(found, exported_only=False), "COHORTLAB_PHASE": phase}
    sidecars = {name: Sidecar(engine, name, config, env) for name, config in suite.services_of(found).items()}
    seeds = {**under("/srv/local", start), **under("/srv/remote", remote)} if sidecars else {}
    async with contextlib.AsyncExitStack() as stack:
        hub = container
        if (reach := _forwarded_ports(suite, found, phase)) is not None:
            hub = await stack.enter_async_context(trial_container(engine, runtime, suite.config.limits))
            for port in reach:
                container.forward(port, hub)
        for name, sidecar in sidecars.items():
            try:
                await asyncio.to_thread(
                    sidecar.start, hub, runtime, suite.config.limits, suite.service_files[name], seeds
                )
            except ENGINE_ERRORS as error:
                raise InfraError(Reason.SERVICE_FAILED, f"the service '{name}' could not start: {error}") from None
            await sidecar.wait_until_ready(hub)
        yield Services(sidecars, hub)
        hub.channel.raise_if_lost()
