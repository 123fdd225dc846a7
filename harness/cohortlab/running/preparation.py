"""Making a plan ready: its images, its contexts' files, and the order of its trials."""

import asyncio
import random
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from cohortlab.environments.builder import Builder
from cohortlab.environments.contexts import gather_context
from cohortlab.environments.locks import Lock
from cohortlab.lab.contexts import Context
from cohortlab.lab.evals import Eval
from cohortlab.lab.models import ContextConfig
from cohortlab.lab.suites import Suite
from cohortlab.results.records import Environment
from cohortlab.results.run_folder import RunFolder
from cohortlab.running.identity import PreparedCell, Trial
from cohortlab.running.plan import Cell, Plan
from cohortlab.running.resources import require_surroundings
from cohortlab.sandbox.engine import Engine


def locks_of(builder: Builder, plan: Plan) -> list[Lock]:
    return builder.locks_for(plan.suites, [cell.agent.packages for cell in plan.cells], plan.contexts)


async def make_ready(
    engine: Engine, builder: Builder, cells: Sequence[Cell], variables: Mapping[str, str], proven: Collection[Cell] = ()
) -> list[PreparedCell]:
    """All arms of a suite share an image, which holds the programs of every context among these cells."""
    for suite in (suites := {cell.suite for cell in cells}):
        await asyncio.to_thread(require_surroundings, suite, variables)
    contexts: dict[tuple[Suite, str, ContextConfig], Context] = {}
    arms: dict[Eval, dict[Context, None]] = {}
    for cell in cells:
        if (key := (cell.suite, cell.context, cell.parts)) not in contexts:
            source, skills = (cell.suite, cell.base_context, cell.parts), cell.variant.skills if cell.variant else None
            gathered = await gather_context(engine, builder, *source, variables, skills)
            contexts[key] = replace(gathered, name=cell.context)
        arms.setdefault(cell.eval, {})[contexts[key]] = None
    ready = []
    service_images = {suite: await asyncio.to_thread(service_images_of, engine, suite) for suite in suites}
    for cell in cells:
        own = contexts[cell.suite, cell.context, cell.parts]
        servers = sorted({server for suite, _, parts in contexts if suite is cell.suite for server in parts.mcp})
        rivals = tuple(context for context in arms[cell.eval] if context is not own)
        runtime = await builder.image(engine, cell.suite, pins=cell.pins)
        whole = await builder.image(engine, cell.suite, cell.agent.packages, servers, cell.pins)
        services = service_images[cell.suite]
        ready.append(PreparedCell(cell, builder.cohort.name, own, rivals, whole, runtime, services, cell in proven))
    return ready


def service_images_of(engine: Engine, suite: Suite) -> dict[str, str]:
    """No cohort pins an image from a registry, so its id is recorded."""
    return {name: engine.pull(service.image) for name, service in suite.config.services.items() if service.image}


def in_rounds(ready: Sequence[PreparedCell]) -> list[Trial]:
    """Every cell's first rep, then every second, each round shuffled, so that a disturbance meets all arms alike."""
    trials = [Trial(prepared, rep) for prepared in ready for rep in range(1, prepared.cell.reps + 1)]
    random.shuffle(trials)
    return sorted(trials, key=lambda trial: trial.rep)


def distinct(environments: Iterable[Environment]) -> list[Environment]:
    return list({(each.env_id, each.os_id): each for each in environments}.values())


def keep_inputs(folder: RunFolder, builder: Builder, ready: Sequence[PreparedCell]) -> None:
    """All that it takes to build the run's environment again, and to grade its work again."""
    for lock, files in builder.resolved.items():
        folder.keep_lock(lock.path, files)
    for each in ready:
        folder.keep_given(each.identity, each.cell.eval.start, each.context.files, each.cell.eval.remote)
