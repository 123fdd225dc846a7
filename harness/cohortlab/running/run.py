"""A whole run: the preflight, the images, and then trials in shuffled rounds, each stored as it ends."""

import asyncio
import contextlib
import datetime
import importlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from cohortlab.environments.builder import Builder
from cohortlab.errors import Reason
from cohortlab.gateway.budget import Budget
from cohortlab.gateway.providers import upstreams
from cohortlab.history.records import Grade, RunRecord, TrialRecord
from cohortlab.lab.lab import Lab
from cohortlab.notices import say
from cohortlab.report.progress import Tally, progress
from cohortlab.running import canary, layout, pool, preflight
from cohortlab.running.bench import open_bench
from cohortlab.running.folder import TrialFolder
from cohortlab.running.identity import Setting, Trial, harness_version
from cohortlab.running.plan import Cell, Plan
from cohortlab.running.resume import Earlier, keep_plan
from cohortlab.running.schedule import Schedule
from cohortlab.running.store import RunStore
from cohortlab.sandbox.engine import Engine

if TYPE_CHECKING:
    from cohortlab.cluster.host import Host


@dataclass
class Run:
    lab: Lab
    plan: Plan
    builder: Builder
    folder: Path
    earlier: Earlier | None = None
    concurrency: int | None = None
    debug: bool = False
    scheduler: str | None = None

    async def execute(self, engine: Engine) -> RunStore:
        proven, left_out = await self._prove_the_graders(engine)
        settings = await layout.make_ready(
            engine, self.builder, self.plan.cells, self.lab.variables, self.plan.rehearse, proven
        )
        header, records = self._done_so_far(settings)
        budget = Budget(None if self.plan.rehearse else self.plan.budget, self.earlier.spent if self.earlier else 0)
        trials, done = layout.in_rounds(settings), {record.artifacts for record in records if not record.reason}
        due = [trial for trial in trials if trial.artifacts not in done]
        async with self._hosts(settings, budget) as hosts:  # a worker's refusal leaves no empty run behind
            store = self._open_store(header, records, settings, trials, hosts)
            del records  # the store has them, in far less memory
            try:
                for trial in due:
                    if why := left_out.get(trial.cell):
                        store.add(self._left_unrun(trial, why), flush=False)
                # What prints the scorecard loads now, while the first containers start.
                asyncio.get_running_loop().run_in_executor(None, importlib.import_module, "cohortlab.report.scorecard")
                due = [trial for trial in due if trial.cell not in left_out]
                await self._run_trials(engine, store, due, budget, hosts)
            finally:
                store.finish()
        return store

    async def _prove_the_graders(self, engine: Engine) -> tuple[set[Cell], dict[Cell, str]]:
        """The cells whose grader is proven, and those that are left out, each with why: their own answer fails.

        A rehearsal waits for no proof, and is left out of nothing, since there a failing answer is the finding.
        """
        vetting, cells, is_rehearsal = canary.Vetting(), self.plan.cells, self.plan.is_rehearsal
        for cell in cells:
            vetting.add(cell.grader, cell.pins, required=not is_rehearsal(cell))
        await vetting.run(engine, self.lab, self.builder, self.concurrency)
        objections = {cell: vetting.objection(cell.grader, cell.pins) for cell in cells if not is_rehearsal(cell)}
        proven = {cell for cell in cells if vetting.is_proven(cell.grader, cell.pins)}
        return proven, {cell: why for cell, why in objections.items() if why}

    def _left_unrun(self, trial: Trial, why: str) -> TrialRecord:
        """With whatever an earlier process spent on it."""
        record, grade = trial.not_run(Reason.CANARY_FAILED, why), Grade(outcome="not_run", detail=why)
        return TrialFolder(self.folder / trial.artifacts).settle(record, grade, Reason.CANARY_FAILED)

    def _done_so_far(self, settings: Sequence[Setting]) -> tuple[RunRecord, list[TrialRecord]]:
        if not self.earlier:
            return RunRecord(started_at=datetime.datetime.now(datetime.UTC), cohort=self.plan.cohort.name), []
        header, records = self.earlier.load()
        self.earlier.refuse_changes(settings, header, records)
        # A canary may have run since, and a cell's trials must not part over that.
        proven = {f"trials/{setting.cell.key}": setting.proven for setting in settings}
        return header, [
            each.model_copy(update={"proven": proven.get(str(each.artifacts).rpartition("/")[0], each.proven)})
            for each in records
        ]

    def _hosts(
        self, settings: Sequence[Setting], budget: Budget
    ) -> contextlib.AbstractAsyncContextManager[Sequence["Host"]]:
        """The cluster's workers, made ready. A local run has none."""
        if not self.scheduler:
            return contextlib.nullcontext(())
        from cohortlab.cluster.coordinator import hosts_at
        from cohortlab.cluster.shipment import pack_lab

        shipment = pack_lab(self.lab, self.plan, self.builder, settings, self.debug)
        return hosts_at(self.scheduler, shipment, budget, self.concurrency)

    def _open_store(
        self,
        header: RunRecord,
        records: Sequence[TrialRecord],
        settings: Sequence[Setting],
        trials: Sequence[Trial],
        hosts: Sequence["Host"],
    ) -> RunStore:
        environments = [each.image.environment for each in settings]
        environments += [environment for host in hosts for environment in host.environments.values()]
        rehearsal = all(setting.rehearsal for setting in settings) and all(record.rehearsal for record in records)
        changes = {
            "planned": len({trial.artifacts for trial in trials} | {record.artifacts for record in records}),
            "environments": layout.distinct([*header.environments, *environments]),
            "baseline": self.plan.baseline,
            "budget_usd": None if rehearsal else self.plan.budget,
            "harness_version": harness_version(),
            "finished_at": None,
            "decision": None,
        }
        keep_plan(self.folder, self.plan, settings, self.earlier)
        store = RunStore(self.folder, header.model_copy(update=changes), rehearsal, records)
        layout.keep_inputs(store, self.builder, settings)
        return store

    async def _run_trials(
        self, engine: Engine, store: RunStore, trials: Sequence[Trial], budget: Budget, hosts: Sequence["Host"]
    ) -> None:
        plan, variables = self.plan, self.lab.variables
        concurrency = self.concurrency or pool.default_concurrency(engine, [cell.grader for cell in plan.cells])
        providers = {} if plan.rehearse else upstreams(variables)
        options = {"variables": variables, "judge_model": plan.selection.judge_model, "debug": self.debug}
        uncounted = " and ".join({cell.experiment.agent for cell in preflight.unmetered(plan)})
        async with open_bench(engine, plan.rehearse, budget=budget, providers=providers, **options) as bench:
            with progress(Tally(len(trials), lambda: None if plan.rehearse else budget.spent, uncounted)) as report:
                schedule = Schedule(bench, store, report)
                if hosts:
                    from cohortlab.cluster.coordinator import ClusterSchedule

                    schedule = ClusterSchedule(bench, store, report, hosts)
                if plan.selection.until_decided:
                    await self._run_until_decided(schedule, store, trials, concurrency)
                else:
                    await schedule.run(trials, concurrency)

    async def _run_until_decided(
        self, schedule: Schedule, store: RunStore, trials: Sequence[Trial], concurrency: int
    ) -> None:
        """Whole rounds only: stopping within one would favour the trials that end first."""
        from cohortlab.analysis.stopping import StoppingRule

        rounds = max(cell.reps for cell in self.plan.cells)
        rule = StoppingRule(rounds, self.plan.baseline, self.plan.comparisons)
        for number in range(1, rounds + 1):
            await schedule.run([trial for trial in trials if trial.rep == number], concurrency)
            if schedule.halted:
                return
            decision = rule.after_round(number, records := store.records())
            settled = {(arm.suite, arm.experiment, arm.context) for arm in decision.above_zero}
            if decision.settled or (schedule.arms.any_stopped and schedule.arms.compared <= settled):
                break
        store.header = store.header.model_copy(update={"planned": len(records), "decision": decision.sentence})
        say(decision.sentence)
