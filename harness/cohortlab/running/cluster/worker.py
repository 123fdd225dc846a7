"""A run's part on one worker. The coordinator calls this module's functions through Dask.

It keeps no result and holds no budget: it asks before each request, reports each call, and hands over each trial.
"""

import asyncio
import contextlib
import itertools
import shutil
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from cohortlab.analysis.factors import changed_keys
from cohortlab.concurrency import MAX_THREADS
from cohortlab.environments.builder import Builder
from cohortlab.errors import LabError
from cohortlab.files import write_tree
from cohortlab.gateway.ledger import Budget, Exhausted
from cohortlab.lab.folder import LabFolder
from cohortlab.lab.root import own_modules
from cohortlab.notices import listening_with
from cohortlab.results.records import Environment, Identity
from cohortlab.results.trial_folder import Call, TrialFolder
from cohortlab.running import callers, preparation
from cohortlab.running.announcement import about_accounts
from cohortlab.running.cluster.shipment import Shipment
from cohortlab.running.identity import Trial
from cohortlab.running.plan import make_plan
from cohortlab.running.resources import default_concurrency, open_resources
from cohortlab.running.trial import TrialRun
from cohortlab.sandbox.engine import connected

POLL_S = 1
ABANDONED_S = 10  # with no poll for this long, the coordinator is gone and nothing may keep spending
CHUNK_BYTES = 8 * 2**20
Message = tuple[Any, ...]
_sessions: dict[str, Session] = {}


class Readiness(NamedTuple):
    room: int  # for trials at once
    environments: dict[str, Environment]  # by cell
    routes: dict[tuple[str, str], str]
    remarks: list[str]  # on its accounts, which the coordinator cannot see


class SharedBudget(Budget):
    """The coordinator's, where the reservations of all workers meet."""

    def __init__(self, session: Session, cap: float | None) -> None:
        super().__init__(cap)
        self._session, self._numbers = session, itertools.count()
        self.answers: dict[int, asyncio.Future[bool]] = {}

    @contextlib.asynccontextmanager
    async def reserve(self, worst_case: float) -> AsyncIterator[None]:
        self.answers[number := next(self._numbers)] = answer = asyncio.get_running_loop().create_future()
        self._session.send("reserve", number, worst_case)
        try:
            if not await answer:
                raise Exhausted(self)
            yield
        finally:
            del self.answers[number]
            self._session.send("release", number)


class ReportingFolder(TrialFolder):
    """The coordinator journals each call too, so that a lost worker's spend is not lost with it."""

    def __init__(self, session: Session, artifacts: str) -> None:
        super().__init__(session.results / artifacts)
        self._session, self._artifacts = session, artifacts

    def charge(self, role: str, call: Call) -> None:
        super().charge(role, call)
        self._session.send("call", self._artifacts, role, call)

    def begin_attempt(self, after: Any) -> None:
        super().begin_attempt(after)
        if after:
            self._session.send("attempt", self._artifacts, after)


class Session:
    def __init__(self, name: str, cap: float | None) -> None:
        self.name, self.budget = name, SharedBudget(self, cap)
        self.stack, self.tasks = contextlib.AsyncExitStack(), set[asyncio.Task[None]]()
        self.folder = Path(self.stack.enter_context(tempfile.TemporaryDirectory(prefix="cohortlab-"))).resolve()
        self.results = self.folder / "results"
        self.outbox: asyncio.Queue[Message] = asyncio.Queue()
        self.unpolled_s, self.imports = 0, contextlib.ExitStack()

    def send(self, *message: object) -> None:
        self.outbox.put_nowait(message)

    async def prepare(self, shipment: Shipment) -> Readiness:
        write_tree(self.folder / "lab", shipment.files, links=True)
        lab = LabFolder((self.folder / "lab" / shipment.root).resolve())
        self.imports.enter_context(own_modules(lab.root))
        plan = make_plan(lab, shipment.options, shipment.variants)
        if {cell.key for cell in plan.cells} != shipment.identities.keys():
            raise LabError("its variables choose another agent for the model. Name one with --agent.")
        callers.check_keys(plan)
        callers.check_prices(plan)
        builder = Builder(plan.cohort)
        for path, files in shipment.locks.items():
            write_tree(self.folder / "locks" / path, files)
        builder.adopt(self.folder / "locks", preparation.locks_of(builder, plan))
        engine = self.stack.enter_context(connected())
        ready = await preparation.make_ready(engine, builder, plan.cells, lab.variables)
        self.ready = {}
        for prepared in ready:
            expected = shipment.identities[prepared.cell.key]
            own = prepared.identity.model_copy(update=expected.model_dump(include={"os_id", "proven", "cohort"}))
            if different := list(_differences(own, expected)):
                raise LabError(
                    f"it does not agree with the coordinator on the {', '.join(different)} of {prepared.cell.key}"
                )
            self.ready[prepared.cell.key] = replace(prepared, proven=bool(expected.proven), cohort=str(expected.cohort))
        self.resources = await self.stack.enter_async_context(
            open_resources(engine, lab, plan.options, self.budget, plan.accounts)
        )
        room = default_concurrency(engine, [cell.grader for cell in plan.cells])
        environments = {key: prepared.image.environment for key, prepared in self.ready.items()}
        return Readiness(room, environments, callers.routes(plan), about_accounts(plan))

    async def run(self, cell: str, rep: int) -> None:
        trial = Trial(self.ready[cell], rep)
        try:
            (folder := ReportingFolder(self, trial.artifacts)).path.mkdir(parents=True, exist_ok=True)
            record = await TrialRun(self.resources, trial, folder).run()
            self.send("done", trial.artifacts, (record.model_dump_json(), folder.sizes()))
        except Exception as error:
            self.send("raised", trial.artifacts, error)

    async def watch(self) -> None:
        """It counts its own sleeps, not the clock: while this worker is held up, it can take no poll."""
        while self.unpolled_s < ABANDONED_S:
            await asyncio.sleep(POLL_S)
            self.unpolled_s += POLL_S
        self.tasks.discard(asyncio.current_task())
        await end(self.name)

    def start(self, work: Any) -> None:
        self.tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self.tasks.discard)


def _differences(own: Identity, expected: Identity) -> Iterator[str]:
    """The fields that differ, each with its differing parts if it has any."""
    for key, ours in own:
        if ours != (theirs := getattr(expected, key)):
            named = ", ".join(changed_keys(ours, theirs)) if isinstance(ours, dict) else ""
            yield f"{key} ({named})" if named else key


async def begin(name: str, shipment: Shipment, cap: float | None) -> None:
    """Builds its images in the background, and then says that it is ready."""
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(MAX_THREADS))
    session = _sessions[name] = Session(name, cap)

    async def prepare() -> None:
        try:
            session.send("done", "ready", await session.prepare(shipment))
        except Exception as error:
            session.send("raised", "ready", error)

    with listening_with(lambda event: print(event, file=sys.stderr)):  # the worker's own log
        session.start(prepare())
    session.start(session.watch())


async def poll(name: str) -> list[Message]:
    session = _sessions[name]
    session.unpolled_s, messages = 0, []
    with contextlib.suppress(TimeoutError):
        messages.append(await asyncio.wait_for(session.outbox.get(), POLL_S))
    while not session.outbox.empty():
        messages.append(session.outbox.get_nowait())
    return messages


async def launch(name: str, cell: str, rep: int) -> None:
    _sessions[name].start(_sessions[name].run(cell, rep))


async def answer(name: str, number: int, granted: bool) -> None:
    if (waiting := _sessions[name].budget.answers.get(number)) and not waiting.done():
        waiting.set_result(granted)


async def read(name: str, path: str, offset: int) -> bytes:
    with (_sessions[name].results / path).open("rb") as file:
        file.seek(offset)
        return file.read(CHUNK_BYTES)


async def append(name: str, path: str, data: bytes) -> None:
    (target := _sessions[name].results / path).parent.mkdir(parents=True, exist_ok=True)
    with target.open("ab") as file:
        file.write(data)


async def forget(name: str, artifacts: str) -> None:
    shutil.rmtree(_sessions[name].results / artifacts)


async def end(name: str) -> list[Message]:
    """Stops its trials. Returns what it had not yet said, such as the cost of the requests that this cut short."""
    if not (session := _sessions.pop(name, None)):
        return []
    session.imports.close()  # at once, since the next run may begin while this one winds down
    for task in (tasks := list(session.tasks)):
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
    await session.stack.aclose()
    return [session.outbox.get_nowait() for _ in range(session.outbox.qsize())]
