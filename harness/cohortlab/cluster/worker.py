"""A run's part on one worker. The coordinator calls this module's functions through Dask.

It keeps no result and holds no budget: it asks before each request, reports each call, and hands over each trial.
"""

import asyncio
import contextlib
import dataclasses
import itertools
import shutil
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from cohortlab.agents import source_hash
from cohortlab.cluster.shipment import Shipment
from cohortlab.environments.builder import Builder
from cohortlab.errors import LabError
from cohortlab.files import write_tree
from cohortlab.gateway import ledger
from cohortlab.gateway.budget import Budget, Exhausted
from cohortlab.gateway.providers import upstreams
from cohortlab.history.records import Environment, Identity
from cohortlab.lab.lab import Lab
from cohortlab.running import layout, pool, preflight
from cohortlab.running.bench import open_bench
from cohortlab.running.folder import TrialFolder
from cohortlab.running.identity import Trial
from cohortlab.running.plan import make_plan
from cohortlab.running.trial import TrialRun
from cohortlab.sandbox.engine import connected

POLL_S = 1
ABANDONED_S = 10  # with no poll for this long, the coordinator is gone and nothing may keep spending
CHUNK_BYTES = 8 * 2**20
Message = tuple[Any, ...]
_sessions: dict[str, "Session"] = {}


class SharedBudget(Budget):
    """The coordinator's, where the reservations of all workers meet."""

    def __init__(self, session: "Session", cap: float | None) -> None:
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

    def __init__(self, session: "Session", artifacts: str) -> None:
        super().__init__(session.results / artifacts)
        self._session, self._artifacts = session, artifacts

    def charge(self, role: str, call: ledger.Call) -> None:
        super().charge(role, call)
        self._session.send("call", self._artifacts, role, call)

    def begin_attempt(self, after: Any) -> None:
        super().begin_attempt(after)
        if after:
            self._session.send("attempt", self._artifacts, after)


class Session:
    def __init__(self, name: str, shipment: Shipment, cap: float | None) -> None:
        self.name, self.modules, self.budget = name, shipment.modules, SharedBudget(self, cap)
        self.stack, self.tasks = contextlib.AsyncExitStack(), set[asyncio.Task[None]]()
        self.folder = Path(self.stack.enter_context(tempfile.TemporaryDirectory(prefix="cohortlab-"))).resolve()
        self.results = self.folder / "results"
        self.outbox: asyncio.Queue[Message] = asyncio.Queue()
        self.unpolled_s = 0

    def send(self, *message: object) -> None:
        self.outbox.put_nowait(message)

    async def prepare(self, shipment: Shipment) -> tuple[int, dict[str, Environment]]:
        if any(other.modules != self.modules for other in _sessions.values()):  # a process has one module of a name
            raise LabError("it is busy with a run whose lab has other Python modules. Try again when that has ended.")
        write_tree(self.folder / "lab", shipment.files, links=True)
        lab = Lab((self.folder / "lab" / shipment.root).resolve())
        plan = make_plan(lab, shipment.selection)
        preflight.check_keys(plan, lab.variables)
        builder = Builder(plan.cohort)
        for path, files in shipment.locks.items():
            write_tree(self.folder / "locks" / path, files)
        builder.adopt(self.folder / "locks", layout.locks_of(builder, plan))
        engine = self.stack.enter_context(connected())
        settings = await layout.make_ready(engine, builder, plan.cells, lab.variables, plan.rehearse)
        self.settings = {}
        for setting in settings:
            expected = shipment.identities[setting.cell.key]
            own = setting.identity.model_copy(update={"os_id": expected.os_id, "proven": expected.proven})
            if different := list(_differences(own, expected)):
                raise LabError(
                    f"it does not agree with the coordinator on the {', '.join(different)} of {setting.cell.key}"
                )
            self.settings[setting.cell.key] = dataclasses.replace(setting, proven=bool(expected.proven))
        providers = {} if plan.rehearse else upstreams(lab.variables)
        options = {"variables": lab.variables, "judge_model": plan.selection.judge_model, "debug": shipment.debug}
        opening = open_bench(engine, plan.rehearse, budget=self.budget, providers=providers, **options)
        self.bench = await self.stack.enter_async_context(opening)
        room = pool.default_concurrency(engine, [cell.grader for cell in plan.cells])
        return room, {key: setting.image.environment for key, setting in self.settings.items()}

    async def run(self, cell: str, rep: int) -> None:
        trial = Trial(self.settings[cell], rep)
        try:
            (path := self.results / trial.artifacts).mkdir(parents=True, exist_ok=True)
            running = TrialRun(self.bench, trial, self.results)
            running.folder = ReportingFolder(self, trial.artifacts)
            record = await running.run()
            self.send("done", trial.artifacts, (record.model_dump_json(), sizes_in(path)))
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

    def unload(self) -> None:
        """The worker outlives the run, and the next one must import its own copy of the lab's modules."""
        inside = f"{self.folder}/"
        sys.path[:] = [path for path in sys.path if not str(path).startswith(inside)]
        for name, module in list(sys.modules.items()):
            fields = getattr(module, "__dict__", {})  # not getattr, which a lazy module would act on
            if inside in f"{fields.get('__file__')} {fields.get('__path__')}":
                del sys.modules[name]
        source_hash.cache_clear()


def _differences(own: Identity, expected: Identity) -> Iterator[str]:
    """The fields that differ, each with its differing parts if it has any."""
    for key, ours in own:
        if ours != (theirs := getattr(expected, key)):
            parts = ours.keys() | theirs.keys() if isinstance(ours, dict) else ()
            named = ", ".join(sorted(part for part in parts if ours.get(part) != theirs.get(part)))
            yield f"{key} ({named})" if named else key


def sizes_in(folder: Path) -> dict[str, int]:
    return {file.relative_to(folder).as_posix(): file.stat().st_size for file in folder.rglob("*") if file.is_file()}


async def begin(name: str, shipment: Shipment, cap: float | None) -> None:
    """Builds its images in the background, and then says that it is ready."""
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(pool.MAX_THREADS))
    session = _sessions[name] = Session(name, shipment, cap)

    async def prepare() -> None:
        try:
            session.send("done", "ready", await session.prepare(shipment))
        except Exception as error:
            session.send("raised", "ready", error)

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
    session.unload()
    for task in (tasks := list(session.tasks)):
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
    await session.stack.aclose()
    return [session.outbox.get_nowait() for _ in range(session.outbox.qsize())]
