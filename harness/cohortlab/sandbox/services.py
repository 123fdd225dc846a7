"""An eval's services, and the steps that they take together: starting, seeding, saving and restoring.

Each step is a key of `Service` in lab/models.py.
"""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator, Mapping
from pathlib import Path

from cohortlab.errors import InfraError, Reason
from cohortlab.files import Tree, under
from cohortlab.lab.suites import Suite
from cohortlab.sandbox import snapshot
from cohortlab.sandbox.container import Capture, Container
from cohortlab.sandbox.engine import ENGINE_ERRORS
from cohortlab.sandbox.sidecar import ServiceBroke, Sidecar

DEAD = "sleep 2147483646"  # what images/service/boot.sh becomes once its service has failed
LOCAL, REMOTE = "/srv/local", "/srv/remote"


class Services:
    """Where the work may have broken a service, the methods raise ServiceBroke."""

    def __init__(self, sidecars: Mapping[str, Sidecar], hub: Container, local: Tree, remote: Tree) -> None:
        self.sidecars, self._hub, self._has_remote = sidecars, hub, bool(remote)
        self._seeds = {**under(LOCAL, local), **under(REMOTE, remote)} if sidecars else {}

    async def start(self, suite: Suite, image: str) -> None:
        """Each is ready before the next starts."""
        for name, sidecar in self.sidecars.items():
            files, limits = suite.service_files[name], suite.config.limits
            try:
                await asyncio.to_thread(sidecar.start, self._hub, image, limits, files, self._seeds)
            except ENGINE_ERRORS as error:
                raise sidecar.fault(f"could not start: {error}") from None
            await sidecar.wait_until_ready(self._hub)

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
                with snapshot.bounded_file(folder / name) as write:
                    async with self._meeting_the_work(sidecar):
                        await sidecar.step("save its state", sidecar.config.save, stdout=write)

    async def gaps(self) -> list[str]:
        """What the stand-ins among them were asked for, and lack."""
        found: list[str] = []
        for name, sidecar in self.sidecars.items():
            if sidecar.config.gaps:
                async with self._meeting_the_work(sidecar):
                    await sidecar.step("list its gaps", sidecar.config.gaps, stdout=(listed := Capture()))
                found += gaps_in(f"the service '{name}'", listed.text)
        return found

    async def restore(self, folder: Path) -> None:
        for name, sidecar in self.sidecars.items():
            if sidecar.config.restore:
                if not (state := folder / name).is_file():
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


def gaps_in(stand_in: str, listed: str) -> list[str]:
    return [f"{stand_in} lacks {line.strip()}" for line in listed.splitlines() if line.strip()]


def _only_loads_remote(seed: str) -> bool:
    """Whether this is one pipeline that reads remote/, so that without the folder there is nothing to seed."""
    return REMOTE in seed and LOCAL not in seed and not re.search(r";|&&|\|\||\n", seed.strip())
