"""A whole run: the preflight, the images, and then trials in shuffled rounds, each stored as it ends."""

import asyncio
import contextlib
import datetime
import functools
import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cohortlab.environments.builder import Builder
from cohortlab.errors import Reason
from cohortlab.gateway.budget import Budget
from cohortlab.gateway.providers import upstreams
from cohortlab.history.records import RunRecord, TrialRecord
from cohortlab.lab.evals import Eval
from cohortlab.lab.lab import Lab
from cohortlab.notices import say
from cohortlab.report.progress import Tally, progress
from cohortlab.running import canary, layout, pool, preflight
from cohortlab.running.bench import open_bench
from cohortlab.running.identity import Setting, Trial, harness_version
from cohortlab.running.plan import Plan
from cohortlab.running.resume import Earlier, keep_plan
from cohortlab.running.schedule import Schedule
from cohortlab.running.store import RunStore
from cohortlab.sandbox.engine import Engine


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
        trials = layout.in_rounds(settings)
        store, done = self._open_store(settings, trials)
        try:
            for trial in trials:
                if trial.cell.eval in self._left_out and trial.artifacts not in done:
                    store.add(trial.not_run(Reason.CANARY_FAILED, self._left_out[trial.cell.eval]), flush=False)
            due = [trial for trial in trials if trial.cell.eval not in self._left_out and trial.artifacts not in done]
            # What prints the scorecard loads now, while the first containers start.
            asyncio.get_running_loop().run_in_executor(None, importlib.import_module, "cohortlab.report.scorecard")
            await self._run_trials(engine, store, settings, due)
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

    def _open_store(self, settings: Sequence[Setting], trials: Sequence[Trial]) -> tuple[RunStore, set[str | None]]:
        """The store, and the folders of the trials that have their grade."""
        header = RunRecord(started_at=datetime.datetime.now(datetime.UTC), cohort=self.plan.cohort.name)
        records: list[TrialRecord] = []
        if self.earlier:
            header, records = self.earlier.load()
            self.earlier.refuse_changes(settings, header, records)
        rehearsal = all(setting.rehearsal for setting in settings) and all(record.rehearsal for record in records)
        changes = {
            "planned": len({trial.artifacts for trial in trials} | {record.artifacts for record in records}),
            "environments": layout.distinct([*header.environments, *(each.image.environment for each in settings)]),
            "baseline": self.plan.baseline,
            "budget_usd": None if rehearsal else self.plan.budget,
            "harness_version": harness_version(),
            "finished_at": None,
            "decision": None,
        }
        keep_plan(self.folder, self.plan, settings, self.earlier)
        store = RunStore(self.folder, header.model_copy(update=changes), rehearsal, records)
        layout.keep_inputs(store, self.builder, settings)
        return store, {record.artifacts for record in records if not record.reason}

    async def _run_trials(
        self, engine: Engine, store: RunStore, settings: Sequence[Setting], trials: Sequence[Trial]
    ) -> None:
        plan, variables = self.plan, self.lab.variables
        budget = Budget(None if plan.rehearse else plan.budget, self.earlier.spent if self.earlier else 0)
        concurrency = self.concurrency or pool.default_concurrency(engine, [cell.grader for cell in plan.cells])
        providers = {} if plan.rehearse else upstreams(variables)
        options = {"variables": variables, "judge_model": plan.selection.judge_model, "debug": self.debug}
        uncounted = " and ".join({cell.experiment.agent for cell in preflight.unmetered(plan)})
        async with contextlib.AsyncExitStack() as stack:
            bench = await stack.enter_async_context(
                open_bench(engine, plan.rehearse, budget=budget, providers=providers, **options)
            )
            make_schedule: Callable[..., Schedule] = Schedule
            if self.scheduler:
                make_schedule = await self._join_cluster(stack, self.scheduler, store, settings, budget)
            report = stack.enter_context(
                progress(Tally(len(trials), lambda: None if plan.rehearse else budget.spent, uncounted))
            )
            if plan.selection.until_decided:
                await self._run_until_decided(make_schedule(bench, store, report), store, trials, concurrency)
            else:
                await make_schedule(bench, store, report).run(trials, concurrency)

    async def _join_cluster(
        self,
        stack: contextlib.AsyncExitStack,
        address: str,
        store: RunStore,
        settings: Sequence[Setting],
        budget: Budget,
    ) -> Callable[..., Schedule]:
        from cohortlab.cluster.coordinator import ClusterSchedule, hosts_at
        from cohortlab.cluster.shipment import pack_lab

        shipment = pack_lab(self.lab, self.plan, self.builder, settings, self.debug)
        hosts = await stack.enter_async_context(hosts_at(address, shipment, budget, self.concurrency))
        theirs = [environment for host in hosts for environment in host.environments.values()]
        store.header = store.header.model_copy(
            update={"environments": layout.distinct([*store.header.environments, *theirs])}
        )
        return functools.partial(ClusterSchedule, hosts=hosts)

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
