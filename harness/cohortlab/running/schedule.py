"""Launching trials, until they are done or something halts them."""

import asyncio
from collections import Counter
from collections.abc import Callable, Hashable, Sequence

from cohortlab.errors import InfraError, Reason
from cohortlab.history.records import TrialRecord
from cohortlab.policy import POLICY
from cohortlab.running import pool
from cohortlab.running.bench import Bench
from cohortlab.running.identity import Trial
from cohortlab.running.store import RunStore
from cohortlab.running.trial import TrialRun

MAX_ERRORS_IN_A_ROW = 5  # in one arm; the next would very likely be paid for and lost too
INTERRUPTED = InfraError(Reason.INTERRUPTED, "the run was interrupted")


class Schedule:
    def __init__(self, bench: Bench, store: RunStore, report: Callable[[TrialRecord], None]) -> None:
        self._bench, self._store, self._report = bench, store, report
        self._halted: dict[Hashable, InfraError] = {}
        self._errors: Counter[Hashable] = Counter()

    @property
    def halted(self) -> bool:
        return bool(self._halted) or self._bench.budget.exhausted

    async def run(self, trials: Sequence[Trial], concurrency: int) -> None:
        waiting = dict.fromkeys(trials)

        async def launch(trial: Trial) -> None:
            del waiting[trial]
            record = await self._launch(trial)
            self._note(trial, record)
            if fault := self._store.add(record):
                self._halted["run"] = fault
            self._report(record)

        try:
            await pool.each(trials, launch, concurrency)
        finally:
            for trial in waiting:
                self._store.add(self._skipped(trial, INTERRUPTED), flush=False)

    async def _launch(self, trial: Trial) -> TrialRecord:
        running = TrialRun(self._bench, trial, self._store.folder)
        if self._bench.budget.exhausted and not (running.saved or trial.setting.rehearsal):
            return self._skipped(trial, self._bench.budget.fault)
        if cause := next((self._halted[scope] for scope in _scopes(trial).values() if scope in self._halted), None):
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
        elif record.outcome == "infra_error" or record.started_at:
            fault = InfraError(Reason(record.reason), str(record.detail))
            self._errors[scopes["arm"]] += 1
            if scope := POLICY[fault.reason].halts or (self._errors[scopes["arm"]] >= MAX_ERRORS_IN_A_ROW and "arm"):
                self._halted.setdefault(scopes[scope], fault)


def _scopes(trial: Trial) -> dict[str, Hashable]:
    cell = trial.cell
    experiment = (cell.name, cell.experiment.agent, cell.experiment.model)
    return {"run": "run", "experiment": experiment, "arm": (cell.suite.name, experiment, cell.context)}
