"""Launching trials, until they are done or something halts them."""

import asyncio
from collections import Counter
from collections.abc import Callable, Hashable, Sequence

from cohortlab.concurrency import for_each
from cohortlab.errors import InfraError, Reason
from cohortlab.policy import POLICY
from cohortlab.results.records import TrialRecord
from cohortlab.results.trial_folder import TrialFolder
from cohortlab.results.writer import RunWriter
from cohortlab.running.baselines import MAX_ERRORS_IN_A_ROW, BaselineGate
from cohortlab.running.identity import Trial
from cohortlab.running.resources import Resources
from cohortlab.running.trial import TrialRun

POLL_S = 0.05
INTERRUPTED = InfraError(Reason.INTERRUPTED, "the run was interrupted")


class Schedule:
    def __init__(self, resources: Resources, writer: RunWriter, report: Callable[[TrialRecord], None]) -> None:
        self._resources, self._writer, self._report = resources, writer, report
        self._halted: dict[Hashable, InfraError] = {}
        self._errors: Counter[Hashable] = Counter()
        self._waiting: dict[Trial, None] = {}
        self.gate = BaselineGate(writer.header.baseline, writer.records())

    @property
    def halted(self) -> bool:
        """An undeliverable arm halts only itself, as long as another comparison is left."""
        return (
            bool(self._halted) or self._resources.budget.exhausted or (self.gate.any_stopped and not self.gate.compared)
        )

    async def run(self, trials: Sequence[Trial], concurrency: int) -> None:
        self._waiting = dict.fromkeys(trials)
        self.gate.expect(trials)
        try:
            await self.take_all(trials, concurrency)
        finally:
            for trial in self._waiting:
                self._writer.add(self._skipped(trial, INTERRUPTED), flush=False)

    async def take_all(self, trials: Sequence[Trial], concurrency: int) -> None:
        await for_each(trials, self._take, concurrency)

    async def _take(self, trial: Trial) -> None:
        """A baseline's trial that is held back gives its place to the trial that it waits for."""
        while self.gate.holds_back(trial):
            await (self._take(first) if (first := self.gate.next_to_try(trial)) else asyncio.sleep(POLL_S))
        if trial not in self._waiting:  # it was brought forward
            return
        del self._waiting[trial]
        running = self._running(trial)
        self.gate.begin(trial, running.folder)
        record = await self._launch(running)
        self.gate.end(trial, record)
        self._note(trial, record)
        if fault := self._writer.add(record):
            self._halted["run"] = fault
        self._report(record)

    async def _launch(self, running: TrialRun) -> TrialRecord:
        trial = running.trial
        if self._resources.budget.exhausted and not (running.saved or trial.prepared.cell.rehearsal):
            return self._skipped(trial, self._resources.budget.fault)
        if cause := next((self._halted[scope] for scope in _scopes(trial).values() if scope in self._halted), None):
            return self._skipped(trial, cause)
        if not running.saved and (cause := self.gate.stopped_by(trial)):
            return self._skipped(trial, cause)
        try:
            return await self.execute(running)
        except asyncio.CancelledError:
            self._writer.add(running.ended_by(INTERRUPTED), flush=False)
            raise

    async def execute(self, running: TrialRun) -> TrialRecord:
        return await running.run()

    def _running(self, trial: Trial) -> TrialRun:
        return TrialRun(self._resources, trial, TrialFolder(self._writer.folder.path / trial.artifacts))

    def leave_out(self, trial: Trial, why: str) -> None:
        """For an eval whose own answer fails."""
        self._writer.add(self._skipped(trial, InfraError(Reason.CANARY_FAILED, why)), flush=False)

    def _skipped(self, trial: Trial, cause: InfraError) -> TrialRecord:
        """With whatever an earlier process spent on it."""
        record = self._running(trial).ended_by(cause)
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
