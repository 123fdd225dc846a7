"""Making a plan ready: its images, its contexts' files, and the order of its trials."""

import random
from collections.abc import Collection, Iterable, Mapping, Sequence

from cohortlab.environments.builder import Builder, Image
from cohortlab.environments.contexts import gather_context
from cohortlab.environments.locks import Lock
from cohortlab.history.records import Environment
from cohortlab.lab.evals import Eval
from cohortlab.lab.suites import Suite
from cohortlab.running.identity import Setting, Trial
from cohortlab.running.plan import Plan
from cohortlab.running.store import RunStore
from cohortlab.sandbox.engine import Engine


def locks_of(builder: Builder, plan: Plan) -> list[Lock]:
    return builder.locks_for(plan.suites, [cell.agent.packages for cell in plan.cells], plan.contexts)


async def make_ready(
    engine: Engine, builder: Builder, plan: Plan, variables: Mapping[str, str], disproven: Collection[Eval] = ()
) -> list[Setting]:
    """All arms of a suite share an image, which holds the programs of every context in the run."""
    contexts = {
        (suite, name): await gather_context(engine, builder, suite, name, variables) for suite, name in plan.contexts
    }
    runtimes = {suite: await builder.image(engine, suite) for suite in plan.suites}
    images: dict[tuple[Suite, tuple[str, ...]], Image] = {}
    settings = []
    for cell in plan.cells:
        own = contexts[cell.suite, cell.context]
        of_suite = [context for (suite, _), context in contexts.items() if suite is cell.suite]
        if (key := (cell.suite, cell.agent.packages)) not in images:
            images[key] = await builder.image(
                engine, *key, {server.name for each in of_suite for server in each.servers}
            )
        rivals = tuple(context for context in of_suite if context is not own)
        proven = cell.eval.proven and cell.eval not in disproven
        settings.append(
            Setting(
                cell, plan.cohort.name, plan.is_rehearsal(cell), own, rivals, images[key], runtimes[cell.suite], proven
            )
        )
    return settings


def in_rounds(settings: Sequence[Setting]) -> list[Trial]:
    """Every cell's first rep, then every second, each round shuffled, so that a disturbance meets all arms alike."""
    trials = [Trial(setting, rep) for setting in settings for rep in range(1, setting.cell.reps + 1)]
    random.shuffle(trials)
    return sorted(trials, key=lambda trial: trial.rep)


def distinct(environments: Iterable[Environment]) -> list[Environment]:
    return list({(each.env_id, each.os_id): each for each in environments}.values())


def keep_inputs(store: RunStore, builder: Builder, settings: Sequence[Setting]) -> None:
    """All that it takes to build the run's environment again, and to grade its work again."""
    for lock, files in builder.resolved.items():
        store.keep_lock(lock.path, files)
    for setting in settings:
        store.keep_files(f"start-{setting.cell.eval.start_hash}", setting.cell.eval.start)
        store.keep_files(f"context-{setting.context.hash}", setting.context.files)
