"""The one way to run arms: a plan and a stopping rule go in, and a stored run comes out.

Whoever calls it gets the preflight, the canary, budgets, progress, resuming and the cluster.
"""

import contextlib
import datetime
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cohortlab.analysis.stopping import Decision
from cohortlab.concurrency import run_to_end
from cohortlab.environments.builder import Builder
from cohortlab.gateway.ledger import Budget
from cohortlab.lab.folder import LabFolder
from cohortlab.lab.root import results_folder
from cohortlab.notices import say
from cohortlab.results.records import RunRecord, TrialRecord
from cohortlab.results.run_folder import RunFolder
from cohortlab.results.writer import RunWriter
from cohortlab.running import callers, canary, preflight, preparation, resume
from cohortlab.running.announcement import announcement
from cohortlab.running.identity import PreparedCell, Trial, harness_version
from cohortlab.running.plan import Plan
from cohortlab.running.progress import follow
from cohortlab.running.resources import default_concurrency, open_resources
from cohortlab.running.schedule import Schedule
from cohortlab.sandbox.engine import Engine, connected

if TYPE_CHECKING:
    from cohortlab.running.cluster.host import Host

# Asked after each whole round, with its number and all the trials so far.
Rule = Callable[[int, Sequence[TrialRecord]], Decision]


def run_arms(
    lab: LabFolder, plan: Plan, builder: Builder, folder: RunFolder | None, purpose: RunRecord, rule: Rule | None = None
) -> RunFolder:
    """A `folder` that holds a run is resumed, and None makes up a name. `purpose` has the run's role."""
    check_run(lab, plan, builder, folder)
    if folder and folder.exists:  # a cohort that floats, or a channel, must not move under the run
        builder.adopt(folder.kept_locks, preparation.locks_of(builder, plan), keep_own=True)
    preflight.check_disk(results_folder(lab.root))
    say(announcement(plan))
    kind = "rehearsal" if all(cell.rehearsal for cell in plan.cells) else "run"
    claim = (folder or RunFolder.for_new_run(lab.root, None, kind)).claimed(named=bool(folder))
    with connected(plan.options.start_engine) as engine, claim as folder:
        try:
            run_to_end(Runner(engine, lab, plan, builder, folder).run(purpose, rule))
        except KeyboardInterrupt:
            if folder.exists:
                say(f"Finish it with `cohortlab run --run {folder.name} --skip-existing`.")
            raise
    return folder


def check_run(lab: LabFolder, plan: Plan, builder: Builder, folder: RunFolder | None) -> None:
    """All that needs no engine."""
    if folder and folder.exists:
        resume.refuse_new_cells(folder, plan)
    if plan.options.scheduler:  # its workers have the keys, and check for them
        preflight.require_private(plan.options.scheduler)
    elif not plan.options.dry_run:
        callers.check_keys(plan)
    callers.check_prices(plan)
    preflight.check_locks(builder, plan)


@dataclass
class Runner:
    engine: Engine
    lab: LabFolder
    plan: Plan
    builder: Builder
    folder: RunFolder

    async def run(self, purpose: RunRecord, rule: Rule | None) -> None:
        """A rehearsal waits for no proof, and is left out of nothing, since there a failing answer is the finding."""
        engine, lab, plan, options = self.engine, self.lab, self.plan, self.plan.options
        uses = {cell: canary.Use.of(cell.grader, cell.pins, required=not cell.rehearsal) for cell in plan.cells}
        vetted = await canary.Canary(engine, lab, self.builder, options.concurrency).vet(uses.values())
        proven = {cell for cell, use in uses.items() if vetted[use].proven}
        ready = await preparation.make_ready(engine, self.builder, plan.cells, lab.variables, proven)
        begun = purpose.model_copy(
            update={"started_at": datetime.datetime.now(datetime.UTC), "cohort": plan.cohort.name}
        )
        earlier = resume.done_so_far(self.folder, ready) if self.folder.exists else begun
        budget = Budget(None if options.rehearse else plan.budget, self.folder.spent)
        trials, done = preparation.in_rounds(ready), {each.artifacts for each in earlier.trials if not each.reason}
        due = [trial for trial in trials if trial.artifacts not in done]
        left_out = {trial: why for trial in due if (why := vetted[uses[trial.cell]].objection)}
        async with (
            self._hosts(ready, budget) as hosts,
            open_resources(engine, lab, options, budget, plan.accounts) as resources,
        ):
            resume.refuse_other_routes(
                self.folder, earlier.trials, [host.routes for host in hosts] or [callers.routes(plan)]
            )
            writer = self._open_writer(earlier, ready, trials, hosts)  # so a worker's refusal leaves no empty run
            del earlier  # the writer has its records, in far less memory
            try:
                uncounted = " and ".join({cell.experiment.agent for cell in callers.unmetered(plan)})
                report = follow(len(due) - len(left_out), lambda: None if options.rehearse else budget.spent, uncounted)
                schedule = Schedule(resources, writer, report)
                if hosts:
                    from cohortlab.running.cluster.coordinator import ClusterSchedule

                    schedule = ClusterSchedule(resources, writer, report, hosts)
                for trial, why in left_out.items():
                    schedule.leave_out(trial, why)
                await self._take(schedule, writer, [trial for trial in due if trial not in left_out], rule)
            finally:
                writer.finish()

    def _hosts(
        self, ready: Sequence[PreparedCell], budget: Budget
    ) -> contextlib.AbstractAsyncContextManager[Sequence[Host]]:
        """The cluster's workers, made ready. A local run has none."""
        if not self.plan.options.scheduler:
            return contextlib.nullcontext(())
        from cohortlab.running.cluster.coordinator import hosts_at
        from cohortlab.running.cluster.shipment import pack_lab

        return hosts_at(self.plan.options.scheduler, pack_lab(self.lab, self.plan, self.builder, ready), budget)

    def _open_writer(
        self, earlier: RunRecord, ready: Sequence[PreparedCell], trials: Sequence[Trial], hosts: Sequence[Host]
    ) -> RunWriter:
        environments = [*earlier.environments, *(each.image.environment for each in ready)]
        environments += [environment for host in hosts for environment in host.environments.values()]
        rehearsal = all(cell.rehearsal for cell in self.plan.cells) and all(each.rehearsal for each in earlier.trials)
        changes = {
            "planned": len({trial.artifacts for trial in trials} | {each.artifacts for each in earlier.trials}),
            "environments": preparation.distinct(environments),
            "baseline": self.plan.baseline,
            "budget_usd": None if rehearsal else self.plan.budget,
            "harness_version": harness_version(),
            "decision": None,
        }
        resume.keep_plan(self.folder, self.plan, ready)
        writer = RunWriter(self.folder, earlier.model_copy(update=changes), rehearsal)
        preparation.keep_inputs(self.folder, self.builder, ready)
        return writer

    async def _take(self, schedule: Schedule, writer: RunWriter, trials: Sequence[Trial], rule: Rule | None) -> None:
        """A rule is asked after whole rounds only: stopping within one would favour the trials that end first."""
        room = self.plan.options.concurrency or default_concurrency(self.engine, [c.grader for c in self.plan.cells])
        if not rule:
            return await schedule.run(trials, room)
        for number in range(1, self.plan.rounds + 1):
            await schedule.run([trial for trial in trials if trial.rep == number], room)
            if schedule.halted:
                return None
            decision = rule(number, records := writer.records())
            settled = {(arm.suite, arm.experiment, arm.context) for arm in decision.above_zero}
            if decision.settled or (schedule.gate.any_stopped and schedule.gate.compared <= settled):
                break
        writer.header = writer.header.model_copy(update={"planned": len(records), "decision": decision.sentence})
        return say(decision.sentence)
