"""A whole run: images, then trials in shuffled rounds, each stored as it ends."""

import asyncio
import contextlib
import datetime
import random
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from pathlib import Path

from cohortlab.environments.builder import Builder
from cohortlab.errors import Reason
from cohortlab.gateway.budget import Budget
from cohortlab.gateway.providers import Upstream
from cohortlab.gateway.scripted.provider import scripted_provider
from cohortlab.gateway.scripted.script import Script
from cohortlab.gateway.server import Gateway
from cohortlab.history.records import Grade, RunRecord, TrialRecord
from cohortlab.policy import POLICY
from cohortlab.running import pool
from cohortlab.running.plan import Cell, Plan
from cohortlab.running.store import RunStore
from cohortlab.running.trial import Attempt, Bench, Trial, harness_version
from cohortlab.sandbox.engine import Engine


async def lay_out(engine: Engine, builder: Builder, plan: Plan) -> list[Trial]:
    """Every cell's first rep, then every second, each round shuffled, so that a disturbance meets all arms alike."""
    wanted = dict.fromkeys((cell.suite, packages) for cell in plan.cells for packages in ((), cell.agent.packages))
    images = {(suite, packages): await builder.image(engine, suite, packages) for suite, packages in wanted}
    trials = [
        Trial(
            cell,
            rep,
            plan.cohort.name,
            plan.is_rehearsal(cell),
            images[cell.suite, cell.agent.packages],
            images[cell.suite, ()],
        )
        for cell in plan.cells
        for rep in range(1, cell.reps + 1)
    ]
    random.shuffle(trials)
    return sorted(trials, key=lambda trial: trial.rep)


def open_store(folder: Path, builder: Builder, trials: Sequence[Trial]) -> RunStore:
    """The run's folder, holding all that it takes to build its environment again."""
    environments = {
        (trial.image.environment.env_id, trial.image.environment.os_id): trial.image.environment for trial in trials
    }
    header = RunRecord(
        started_at=datetime.datetime.now(datetime.UTC),
        cohort=builder.cohort.name,
        harness_version=harness_version(),
        planned=len(trials),
        environments=list(environments.values()),
    )
    store = RunStore(folder, header, all(trial.rehearsal for trial in trials))
    for lock, files in builder.resolved.items():
        store.keep_lock(lock.path, files)
    for cell in dict.fromkeys(trial.cell for trial in trials):
        store.keep_files(f"start-{cell.eval.start_hash}", cell.eval.start)
        store.keep_files(f"context-{cell.context.hash}", cell.context.skill_files)
    return store


@contextlib.asynccontextmanager
async def open_bench(
    engine: Engine, plan: Plan, upstreams: Mapping[str, Upstream], folder: Path
) -> AsyncIterator[Bench]:
    async with contextlib.AsyncExitStack() as stack:
        scripted = await stack.enter_async_context(scripted_provider()) if plan.rehearse else None
        gateway = await stack.enter_async_context(contextlib.aclosing(Gateway()))

        def upstreams_of(cell: Cell) -> Mapping[str, Upstream]:
            available = (
                scripted.upstreams(Script(cell.eval, list(cell.suite.skills.values()))) if scripted else upstreams
            )
            needed = cell.agent.provider(cell.experiment.model)
            if cell.experiment.agent == "answer":
                return {}
            return {name: upstream for name, upstream in available.items() if needed in (None, name)}

        yield Bench(engine, gateway, Budget(None if plan.rehearse else plan.budget), upstreams_of, folder)


class Schedule:
    """Launches trials until a fault that will not heal halts their experiment, or the run."""

    def __init__(self, bench: Bench, store: RunStore, report: Callable[[TrialRecord], None]) -> None:
        self._bench, self._store, self._report = bench, store, report
        self._halted: dict[str | None, TrialRecord] = {}

    async def run(self, trials: Sequence[Trial], concurrency: int) -> None:
        waiting = dict.fromkeys(trials)

        async def launch(trial: Trial) -> None:
            del waiting[trial]
            await self._launch(trial)

        try:
            await pool.each(trials, launch, concurrency)
        finally:
            for trial in waiting:
                self._store.add(trial.not_run(Reason.INTERRUPTED, "the run was interrupted"))

    async def _launch(self, trial: Trial) -> None:
        if cause := self._halted.get(None) or self._halted.get(trial.cell.name):
            return self._keep(trial.not_run(Reason(str(cause.reason)), str(cause.detail)))
        attempt = Attempt(self._bench, trial)
        try:
            record = await attempt.run()
        except asyncio.CancelledError:
            self._store.add(
                attempt.record(Grade(outcome="not_run", detail="the run was interrupted"), Reason.INTERRUPTED)
            )
            raise
        if record.reason and (halts := POLICY[Reason(record.reason)].halts):
            self._halted[None if halts == "run" else trial.cell.name] = record
        return self._keep(record)

    def _keep(self, record: TrialRecord) -> None:
        self._store.add(record)
        self._report(record)
