"""One worker, as the coordinator sees it."""

import asyncio
import contextlib
import uuid
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from cohortlab.errors import CohortlabError, InfraError, Reason
from cohortlab.files import digest, replacing
from cohortlab.gateway.ledger import Budget, Exhausted
from cohortlab.notices import say
from cohortlab.results.records import Environment, TrialRecord
from cohortlab.results.trial_folder import JOURNALS, TrialFolder
from cohortlab.running.cluster import worker
from cohortlab.running.cluster.shipment import Shipment
from cohortlab.running.identity import Trial

SILENT_S = 120


class Host:
    def __init__(self, client: Any, address: str, budget: Budget) -> None:
        self._client, self.address, self._budget = client, address, budget
        self.name = digest(address)[:8]  # results.json is committed, so it gets no address
        self._session = uuid.uuid4().hex
        self._awaited: dict[str, asyncio.Future[Any]] = {}
        self._folders: dict[str, TrialFolder] = {}
        self._reservations: dict[int, asyncio.Task[None]] = {}
        self._listening: asyncio.Task[None] | None = None
        self._closing = False
        self.lost: InfraError | None = None
        self.environments: dict[str, Environment] = {}
        self.routes: dict[tuple[str, str], str] = {}

    async def prepare(self, shipment: Shipment) -> None:
        ready = self._awaited["ready"] = asyncio.get_running_loop().create_future()
        await self._call(worker.begin, shipment, self._budget.cap)
        self._listening = asyncio.create_task(self._listen())
        try:
            room, self.environments, self.routes, remarks = await ready
        except CohortlabError as error:
            error.args = (f"The worker {self.address} cannot take this run: {error}",)
            raise
        for remark in remarks:
            say(f"On the worker {self.address}: {remark}")
        self.room: int = shipment.options.concurrency or room
        self.slots = asyncio.Semaphore(self.room)

    async def run(self, trial: Trial, folder: TrialFolder, saved: bool) -> TrialRecord:
        """Work that is `saved` is only graded. The trial's files are whole here before its record is returned.

        Raises InfraError if the host is lost.
        """
        sent = {name: size for name, size in folder.sizes().items() if saved or name in JOURNALS}
        for name in sent:
            await self._send(folder.path / name, f"{trial.artifacts}/{name}")
        self._folders[trial.artifacts] = folder
        done = self._awaited[trial.artifacts] = asyncio.get_running_loop().create_future()
        await self._call(worker.launch, trial.cell.key, trial.rep)
        text, files = await done
        del self._folders[trial.artifacts]
        for name in (name for name, size in files.items() if size != sent.get(name) and name not in JOURNALS):
            await self._fetch(f"{trial.artifacts}/{name}", files[name], folder.path, name)
        with contextlib.suppress(InfraError):
            await self._call(worker.forget, trial.artifacts)
        return TrialRecord.model_validate_json(text).model_copy(update={} if saved else {"host": self.name})

    async def close(self) -> None:
        self._closing = True
        if self._listening:
            await asyncio.wait([self._listening])  # its last poll may be carrying the cost of a call
        with contextlib.suppress(InfraError):
            for message in await self._call(worker.end):
                self._handle(*message)
        self._lose("was released", quietly=True)

    async def _send(self, source: Path, path: str) -> None:
        with source.open("rb") as file:
            for _ in range(source.stat().st_size // worker.CHUNK_BYTES + 1):  # an empty file is made too
                await self._call(worker.append, path, file.read(worker.CHUNK_BYTES))

    async def _fetch(self, path: str, size: int, folder: Path, name: str) -> None:
        if not (target := folder / name).resolve().is_relative_to(folder.resolve()):
            raise self._lose("sent a file from outside its trial")
        with replacing(target) as file:
            for offset in range(0, size, worker.CHUNK_BYTES):
                file.write(await self._call(worker.read, path, offset))

    async def _listen(self) -> None:
        try:
            while not self._closing:
                for message in await self._call(worker.poll):
                    self._handle(*message)
        except (InfraError, OSError) as error:  # a journal that cannot be written must not leave trials waiting
            self._lose(f"could not be followed: {error}")

    def _handle(self, kind: str, key: Any, *details: Any) -> None:
        if kind == "reserve":
            self._reservations[key] = asyncio.create_task(self._reserve(key, *details))
        elif kind == "release":
            if reservation := self._reservations.pop(key, None):
                reservation.cancel()
        elif kind == "call":
            self._budget.spent += details[1].cost_usd or 0
            self._folders[key].charge(*details)
        elif kind == "attempt":
            self._folders[key].begin_attempt(*details)
        elif (awaited := self._awaited.pop(key, None)) and not awaited.done():
            (awaited.set_result if kind == "done" else awaited.set_exception)(*details)

    async def _reserve(self, number: int, worst_case: float) -> None:
        """Held until the worker releases it, or is lost."""
        with contextlib.suppress(InfraError):
            try:
                async with self._budget.reserve(worst_case):
                    await self._call(worker.answer, number, True)
                    await asyncio.Event().wait()
            except Exhausted:
                await self._call(worker.answer, number, False)

    async def _call[T](self, function: Callable[..., Awaitable[T]], *args: object) -> T:
        if self.lost:
            raise self.lost
        try:
            calling = self._client.run(function, self._session, *args, workers=[self.address])
            result: T = (await asyncio.wait_for(calling, SILENT_S))[self.address]
        except (OSError, KeyError, RuntimeError) as error:  # a KeyError: it has forgotten the run
            raise self._lose(f"stopped answering ({type(error).__name__})") from None
        return result

    def _lose(self, why: str, quietly: bool = False) -> InfraError:
        if not self.lost:
            self.lost = InfraError(Reason.WORKER_LOST, f"the worker {self.name} {why}")
            if not quietly:
                say(f"The worker {self.address} {why}. Its trials go to the others.")
        for task in (*self._reservations.values(), self._listening):
            if task and task is not asyncio.current_task():
                task.cancel()
        while self._awaited:
            if not (awaited := self._awaited.popitem()[1]).done():
                awaited.set_exception(self.lost)
                awaited.exception()  # whoever waited for it may have been stopped by the same loss
        return self.lost
