"""Making a plan ready: its images, its contexts' files, and the order of its trials."""

import asyncio
import random
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from cohortlab.environments.builder import Builder, Image
from cohortlab.environments.contexts import gather_context
from cohortlab.environments.locks import Lock
from cohortlab.files import digest
from cohortlab.lab.contexts import Context
from cohortlab.lab.evals import Eval
from cohortlab.lab.models import ContextConfig
from cohortlab.lab.suites import Suite
from cohortlab.results.records import Environment
from cohortlab.results.run_folder import RunFolder
from cohortlab.running.identity import PreparedCell, Trial
from cohortlab.running.plan import Cell, Plan
from cohortlab.running.resources import upstream_apis
from cohortlab.sandbox.engine import Engine


def locks_of(builder: Builder, plan: Plan) -> list[Lock]:
    return builder.locks_for(plan.suites, [cell.agent.packages for cell in plan.cells], plan.contexts)


async def make_ready(
    engine: Engine, builder: Builder, cells: Sequence[Cell], variables: Mapping[str, str], proven: Collection[Cell] = ()
) -> list[PreparedCell]:
    """All arms of a suite share an image, which holds the programs of every context among these cells."""
    for suite in {cell.suite for cell in cells}:
        upstream_apis(suite, variables)  # a missing credential is found before anything is built
    contexts: dict[tuple[Suite, str, ContextConfig], Context] = {}
    arms: dict[Eval, dict[Context, None]] = {}
    for cell in cells:
        if (key := (cell.suite, cell.context, cell.parts)) not in contexts:
            source, skills = (cell.suite, cell.base_context, cell.parts), cell.variant.skills if cell.variant else None
            contexts[key] = replace(
                await gather_context(engine, builder, *source, variables, skills), name=cell.context
            )
        arms.setdefault(cell.eval, {})[contexts[key]] = None
    images: dict[str, Image] = {}

    async def image(cell: Cell, agent: Sequence[str], servers: list[str]) -> Image:
        if (key := digest(cell.suite.name, agent, servers, cell.pins)) not in images:
            images[key] = await builder.image(engine, cell.suite, agent, servers, cell.pins)
        return images[key]

    settings = []
    service_images = {
        suite: await asyncio.to_thread(service_images_of, engine, suite) for suite in {cell.suite for cell in cells}
    }
    for cell in cells:
        own = contexts[cell.suite, cell.context, cell.parts]
        servers = sorted({server for suite, _, parts in contexts if suite is cell.suite for server in parts.mcp})
        settings.append(
            PreparedCell(
                cell=cell,
                cohort=builder.cohort.name,
                context=own,
                rivals=tuple(context for context in arms[cell.eval] if context is not own),
                grading_image=await image(cell, (), []),
                image=await image(cell, cell.agent.packages, servers),
                service_images=service_images[cell.suite],
                proven=cell in proven,
            )
        )
    return settings


def service_images_of(engine: Engine, suite: Suite) -> dict[str, str]:
    """No cohort pins an image from a registry, so its id is recorded."""
    return {name: engine.pull(service.image) for name, service in suite.config.services.items() if service.image}


def in_rounds(settings: Sequence[PreparedCell]) -> list[Trial]:
    """Every cell's first rep, then every second, each round shuffled, so that a disturbance meets all arms alike."""
    trials = [Trial(setting, rep) for setting in settings for rep in range(1, setting.cell.reps + 1)]
    random.shuffle(trials)
    return sorted(trials, key=lambda trial: trial.rep)


def distinct(environments: Iterable[Environment]) -> list[Environment]:
    return list({(each.env_id, each.os_id): each for each in environments}.values())


def keep_inputs(folder: RunFolder, builder: Builder, settings: Sequence[PreparedCell]) -> None:
    """All that it takes to build the run's environment again, and to grade its work again."""
    for lock, files in builder.resolved.items():
        folder.keep_lock(lock.path, files)
    for setting in settings:
        folder.keep_given(setting.identity, setting.cell.eval.start, setting.context.files, setting.cell.eval.remote)
