"""Launching trials, until they are done or something halts them."""

import asyncio
from collections import Counter
from collections.abc import Callable, Hashable, Sequence

from cohortlab.errors import InfraError, Reason
from cohortlab.history.records import TrialRecord
from cohortlab.policy import POLICY
from cohortlab.running import pool
from cohortlab.running.arms import MAX_ERRORS_IN_A_ROW, Arms
from cohortlab.running.bench import Bench
from cohortlab.running.identity import Trial
from cohortlab.running.store import RunStore
from cohortlab.running.trial import TrialRun

POLL_S = 0.05
INTERRUPTED = InfraError(Reason.INTERRUPTED, "the run was interrupted")


class Schedule:
    def __init__(self, bench: Bench, store: RunStore, report: Callable[[TrialRecord], None]) -> None:
        self._bench, self._store, self._report = bench, store, report
        self._halted: dict[Hashable, InfraError] = {}
        self._errors: Counter[Hashable] = Counter()
        self._waiting: dict[Trial, None] = {}
        self.arms = Arms(store.header.baseline, store.records())

    @property
    def halted(self) -> bool:
        """An undeliverable arm halts only itself, as long as another comparison is left."""
        return bool(self._halted) or self._bench.budget.exhausted or (self.arms.any_stopped and not self.arms.compared)

    async def run(self, trials: Sequence[Trial], concurrency: int) -> None:
        self._waiting = dict.fromkeys(trials)
        self.arms.expect(trials)
        try:
            await self.take_all(trials, concurrency)
        finally:
            for trial in self._waiting:
                self._store.add(self._skipped(trial, INTERRUPTED), flush=False)

    async def take_all(self, trials: Sequence[Trial], concurrency: int) -> None:
        await pool.each(trials, self._take, concurrency)

    async def _take(self, trial: Trial) -> None:
        """A baseline's trial that is held back gives its place to the trial that it waits for."""
        while self.arms.holds_back(trial):
            await (self._take(first) if (first := self.arms.next_to_try(trial)) else asyncio.sleep(POLL_S))
        if trial not in self._waiting:  # it was brought forward
            return
        del self._waiting[trial]
        running = TrialRun(self._bench, trial, self._store.folder)
        self.arms.begin(trial, running.folder)
        record = await self._launch(running)
        self.arms.end(trial, record)
        self._note(trial, record)
        if fault := self._store.add(record):
            self._halted["run"] = fault
        self._report(record)

    async def _launch(self, running: TrialRun) -> TrialRecord:
        trial = running.trial
        if self._bench.budget.exhausted and not (running.saved or trial.setting.rehearsal):
            return self._skipped(trial, self._bench.budget.fault)
        if cause := next((self._halted[scope] for scope in _scopes(trial).values() if scope in self._halted), None):
            return self._skipped(trial, cause)
        if not running.saved and (cause := self.arms.stopped_by(trial)):
            return self._skipped(trial, cause)
        try:
            return await self.execute(running)
        except asyncio.CancelledError:
            self._store.add(running.ended_by(INTERRUPTED), flush=False)
            raise

    async def execute(self, running: TrialRun) -> TrialRecord:
        return await running.run()

    def _skipped(self, trial: Trial, cause: InfraError) -> TrialRecord:
        """With whatever an earlier process spent on it."""
        record = TrialRun(self._bench, trial, self._store.folder).ended_by(cause)
        return record.model_copy(update={"outcome": "not_run"})

    def _note(self, trial: Trial, record: TrialRecord) -> None:
        scopes = _scopes(trial)
        if not record.reason:
            self._errors[scopes["arm"]] = 0
        elif record.reason == Reason.NOT_DELIVERED or POLICY[Reason(record.reason)].keeps_work:
            return
        elif record.outcome == "infra_error" or record.started_at:
            fault = InfraError(Reason(record.reason), str(record.detail))
            self._errors[scopes["arm"]] += 1
            if scope := POLICY[fault.reason].halts or (self._errors[scopes["arm"]] >= MAX_ERRORS_IN_A_ROW and "arm"):
                self._halted.setdefault(scopes[scope], fault)


def _scopes(trial: Trial) -> dict[str, Hashable]:
    cell = trial.cell
    experiment = (cell.name, cell.experiment.agent, cell.experiment.model)
    return {"run": "run", "experiment": experiment, "arm": (cell.suite.name, experiment, cell.context)}
