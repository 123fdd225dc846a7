"""An eval's services: started, seeded, saved and restored together."""

import asyncio
import contextlib
import re
import tempfile
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from cohortlab.errors import InfraError, Reason, UnusableWork
from cohortlab.files import Tree, under
from cohortlab.lab.evals import Eval
from cohortlab.lab.suites import Suite
from cohortlab.sandbox import snapshot
from cohortlab.sandbox.container import Container, trial_container
from cohortlab.sandbox.engine import ENGINE_ERRORS, Engine
from cohortlab.sandbox.sidecar import ServiceBroke, Sidecar

Phase = Literal["agent", "grading"]
DEAD = "sleep 2147483646"  # what images/service/boot.sh becomes once its service has failed
LOCAL, REMOTE = "/srv/local", "/srv/remote"


class Services:
    """Where the work may have broken a service, the methods raise ServiceBroke."""

    def __init__(self, sidecars: Mapping[str, Sidecar], hub: Container, has_remote: bool) -> None:
        self.sidecars, self._hub, self._has_remote = sidecars, hub, has_remote

    async def raise_if_dead(self) -> None:
        """Stop the agent's processes first."""
        if self.sidecars and not (await self._hub.run(["pgrep", "-fx", DEAD])).exit_code:
            for sidecar in self.sidecars.values():
                async with self._meeting_the_work(sidecar):
                    await sidecar.raise_if_ended("keep running")

    async def seed(self, all_of_them: bool = True) -> None:
        """Otherwise only those that have no state to restore."""
        for sidecar in self.sidecars.values():
            seed = sidecar.config.seed
            if (
                seed
                and (all_of_them or not sidecar.config.restore)
                and (self._has_remote or not _only_loads_remote(seed))
            ):
                await sidecar.step("seed" if self._has_remote else "seed itself, in an eval with no remote/", seed)

    async def save(self, folder: Path) -> None:
        await self.raise_if_dead()
        for name, sidecar in self.sidecars.items():
            if sidecar.config.save:
                with snapshot.bounded_file(folder / "services" / name) as write:
                    async with self._meeting_the_work(sidecar):
                        await sidecar.step("save its state", sidecar.config.save, stdout=write)

    async def restore(self, folder: Path) -> None:
        for name, sidecar in self.sidecars.items():
            if sidecar.config.restore:
                if not (state := folder / "services" / name).is_file():
                    raise sidecar.fault("has no saved state in this trial")
                async with self._meeting_the_work(sidecar):
                    await sidecar.step("restore its state", sidecar.config.restore, stdin=state)

    @contextlib.asynccontextmanager
    async def _meeting_the_work(self, sidecar: Sidecar) -> AsyncIterator[None]:
        try:
            yield
        except InfraError as fault:
            await self._hub.stop_processes()  # it raises if the container is lost, or the engine's disk is full
            if await sidecar.was_killed():
                raise InfraError(Reason.SERVICE_LOST, str(fault)) from None
            raise ServiceBroke(Reason.SERVICE_LOST, str(fault)) from None


def _only_loads_remote(seed: str) -> bool:
    """Whether this is one pipeline that reads remote/, so that without the folder there is nothing to seed."""
    return REMOTE in seed and LOCAL not in seed and not re.search(r";|&&|\|\||\n", seed.strip())


def _forwarded_ports(suite: Suite, found: Eval, phase: Phase) -> tuple[int, ...] | None:
    """None where the services are on the trial's own loopback, and not behind a second container."""
    return suite.mode_of(found).reach if phase == "agent" and suite.services_of(found) else None


def container_count(suite: Suite, found: Eval, phase: Phase) -> int:
    """How many containers a trial has at once: its own, its services', and any that those are behind."""
    return 1 + len(suite.services_of(found)) + (_forwarded_ports(suite, found, phase) is not None)


@dataclass(frozen=True)
class ServiceSetUp:
    """All that it takes to start an eval's services."""

    engine: Engine
    runtime: str
    suite: Suite
    eval: Eval
    start: Tree
    remote: Tree
    phase: Phase

    @contextlib.asynccontextmanager
    async def running(self, container: Container) -> AsyncIterator[Services]:
        """Ready, and not yet seeded. They are on the container's loopback, or behind the ports that it may reach."""
        engine, suite, limits = self.engine, self.suite, self.suite.config.limits
        env = {**suite.config.env, **suite.variables_of(self.eval, exported_only=False), "COHORTLAB_PHASE": self.phase}
        sidecars = {name: Sidecar(engine, name, config, env) for name, config in suite.services_of(self.eval).items()}
        seeds = {**under(LOCAL, self.start), **under(REMOTE, self.remote)} if sidecars else {}
        async with contextlib.AsyncExitStack() as stack:
            hub = container
            if (reach := _forwarded_ports(suite, self.eval, self.phase)) is not None:
                hub = await stack.enter_async_context(trial_container(engine, self.runtime, limits))
                for port in reach:
                    container.forward(port, hub)
            for name, sidecar in sidecars.items():
                try:
                    await asyncio.to_thread(sidecar.start, hub, self.runtime, limits, suite.service_files[name], seeds)
                except ENGINE_ERRORS as error:
                    raise InfraError(Reason.SERVICE_FAILED, f"the service '{name}' could not start: {error}") from None
                await sidecar.wait_until_ready(hub)
            yield Services(sidecars, hub, bool(self.remote))
            hub.channel.raise_if_lost()

    async def blame(self, broke: ServiceBroke, seconds: float) -> Exception:
        """The work's fault, if fresh services that nobody touches last that long, and can be saved and restored."""
        limits = self.suite.config.limits
        try:
            with tempfile.TemporaryDirectory() as folder:
                for phase in ("agent", "grading"):
                    async with (
                        trial_container(self.engine, self.runtime, limits) as container,
                        replace(self, phase=phase).running(container) as services,
                    ):
                        await services.seed(all_of_them=phase == "agent")
                        if phase == "grading":
                            await services.restore(Path(folder))
                        await asyncio.sleep(seconds if phase == self.phase else 0)
                        await (services.save(Path(folder)) if phase == "agent" else services.raise_if_dead())
        except InfraError:
            return InfraError(Reason.SERVICE_LOST, f"{broke}\nIt also fails where no work has touched it.")
        return UnusableWork(f"the work broke a service: {broke}")
