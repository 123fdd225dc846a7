"""The run command."""

import dataclasses
import os
from argparse import Namespace
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from cohortlab.cli.history import print_scorecard
from cohortlab.environments.builder import Builder
from cohortlab.gateway.providers import Upstream, upstreams
from cohortlab.lab.lab import Lab
from cohortlab.lab.root import find_root, results_folder
from cohortlab.notices import say
from cohortlab.report.progress import Tally, progress
from cohortlab.report.text import count, money
from cohortlab.running import pool
from cohortlab.running.plan import Plan, make_plan
from cohortlab.running.run import Schedule, lay_out, open_bench, open_store
from cohortlab.running.selection import Selection
from cohortlab.running.store import RunStore, new_run_folder
from cohortlab.sandbox.engine import Engine, connected


def run(args: Namespace) -> int:
    lab = Lab(find_root())
    plan = make_plan(
        lab, Selection(**{field.name: getattr(args, field.name) for field in dataclasses.fields(Selection)})
    )
    providers = {} if plan.rehearse else upstreams(lab.variables)
    plan.check_keys(providers, "-- --rehearse" if "COHORTLAB_FROM_NOX" in os.environ else "--rehearse")
    builder = Builder(plan.cohort)
    builder.check(builder.locks_for(plan.suites, [cell.agent.packages for cell in plan.cells]))
    folder = new_run_folder(results_folder(lab.root), args.run, all(map(plan.is_rehearsal, plan.cells)))
    _announce(plan)
    with connected(args.start_engine) as engine:
        store = pool.run_to_end(_execute(engine, builder, plan, providers, folder, args.concurrency))
    print_scorecard(lab.root, store.folder.name, args.json)
    if missing := plan.trial_count - store.finished:
        say(f"\nIncomplete: {count(missing, 'trial')} had no grade. See `cohortlab status --failed`.")
    return 3 if missing else 0


def _announce(plan: Plan) -> None:
    trials: Counter[str] = Counter()
    for cell in plan.cells:
        model = "the scripted model" if plan.rehearse and cell.experiment.agent != "answer" else cell.experiment.model
        trials[f"{cell.suite.name}: {cell.experiment.agent}" + (f" with {model}" if model else "")] += cell.reps
    live = not all(map(plan.is_rehearsal, plan.cells))
    kind = f"Live run, spending {money(plan.budget)} at most" if live else "Rehearsal, with no spend"
    say(f"{kind}: {count(plan.trial_count, 'trial')} on cohort {plan.cohort.name}")
    for what, number in trials.items():
        say(f"  {what}, {count(number, 'trial')}")


async def _execute(
    engine: Engine,
    builder: Builder,
    plan: Plan,
    providers: Mapping[str, Upstream],
    folder: Path,
    concurrency: int | None,
) -> RunStore:
    trials = await lay_out(engine, builder, plan)
    store = open_store(folder, builder, trials)
    try:
        async with open_bench(engine, plan, providers, store.folder) as bench:
            with progress(Tally(len(trials), lambda: None if plan.rehearse else bench.budget.spent)) as report:
                limits = [cell.limits for cell in plan.cells]
                await Schedule(bench, store, report).run(
                    trials, concurrency or pool.default_concurrency(engine, limits)
                )
    finally:
        store.finish()
    return store
