"""A whole run: the preflight, the images, and then trials in shuffled rounds, each stored as it ends."""

import asyncio
import contextlib
import datetime
import importlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from cohortlab.environments.builder import Builder
from cohortlab.errors import Reason
from cohortlab.gateway.budget import Budget
from cohortlab.gateway.providers import upstreams
from cohortlab.history.records import Grade, RunRecord, TrialRecord
from cohortlab.lab.evals import Eval
from cohortlab.lab.lab import Lab
from cohortlab.notices import say
from cohortlab.report.progress import Tally, progress
from cohortlab.running import canary, layout, pool, preflight
from cohortlab.running.bench import open_bench
from cohortlab.running.folder import TrialFolder
from cohortlab.running.identity import Setting, Trial, harness_version
from cohortlab.running.plan import Plan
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
    _left_out: dict[Eval, str] = field(default_factory=dict)

    async def execute(self, engine: Engine) -> RunStore:
        disproven = await self._prove_the_graders(engine)
        settings = await layout.make_ready(
            engine, self.builder, self.plan.cells, self.lab.variables, self.plan.rehearse, disproven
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
                    if why := self._left_out.get(trial.cell.eval):
                        store.add(self._left_unrun(trial, why), flush=False)
                # What prints the scorecard loads now, while the first containers start.
                asyncio.get_running_loop().run_in_executor(None, importlib.import_module, "cohortlab.report.scorecard")
                due = [trial for trial in due if trial.cell.eval not in self._left_out]
                await self._run_trials(engine, store, due, budget, hosts)
            finally:
                store.finish()
        return store

    async def _prove_the_graders(self, engine: Engine) -> set[Eval]:
        """Leaves out an eval whose own answer fails. Returns those whose grader lets wrong work through."""
        on_workers = self.scheduler and not all(map(self.plan.is_rehearsal, self.plan.cells))  # with keys of their own
        if not (on_workers or preflight.may_spend(self.plan, self.lab.variables)):
            return set()
        evals = dict.fromkeys(cell.eval for cell in self.plan.cells)
        proofs = canary.plan_proofs(self.lab, [found for found in evals if found.answer])
        say("Proving the graders before any spend.")
        await canary.prove(engine, self.lab, self.builder, proofs, lambda proof: None, self.concurrency)
        for proof in proofs:
            if proof.failing_answers:
                self._left_out[proof.eval] = f"its own {proof.failing_answers[0]}"[:1000]
                say(f"Left out {proof.eval.key}: {self._left_out[proof.eval]}")
            elif proof.problems:
                say(f"{proof.eval.key} is unproven: {proof.problems[0]}")
        return {proof.eval for proof in proofs if proof.problems}

    def _left_unrun(self, trial: Trial, why: str) -> TrialRecord:
        """With whatever an earlier process spent on it."""
        record, grade = trial.not_run(Reason.CANARY_FAILED, why), Grade(outcome="not_run", detail=why)
        return TrialFolder(self.folder / trial.artifacts).settle(record, grade, Reason.CANARY_FAILED)

    def _done_so_far(self, settings: Sequence[Setting]) -> tuple[RunRecord, list[TrialRecord]]:
        if not self.earlier:
            return RunRecord(started_at=datetime.datetime.now(datetime.UTC), cohort=self.plan.cohort.name), []
        header, records = self.earlier.load()
        self.earlier.refuse_changes(settings, header, records)
        return header, records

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
            if (decision := rule.after_round(number, records := store.records())).settled:
                break
        store.header = store.header.model_copy(update={"planned": len(records), "decision": decision.sentence})
        say(decision.sentence)
