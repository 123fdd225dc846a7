"""Making a plan ready: its images, its contexts' files, and the order of its trials."""

import asyncio
import random
import shutil
from collections.abc import Collection, Iterable, Mapping, Sequence

from cohortlab.agents import BUILT_IN
from cohortlab.environments.builder import Builder, Image
from cohortlab.environments.builds import INDEX
from cohortlab.environments.contexts import gather_context
from cohortlab.environments.locks import Lock
from cohortlab.errors import LabError
from cohortlab.files import digest
from cohortlab.history.records import Environment
from cohortlab.lab.contexts import Context
from cohortlab.lab.evals import Eval
from cohortlab.lab.models import ContextConfig
from cohortlab.lab.suites import Suite
from cohortlab.running.bench import upstream_passages
from cohortlab.running.identity import Setting, Trial
from cohortlab.running.plan import Cell, Plan
from cohortlab.running.store import RunStore
from cohortlab.sandbox.engine import Engine


def locks_of(builder: Builder, plan: Plan) -> list[Lock]:
    return builder.locks_for(plan.suites, [cell.agent.packages for cell in plan.cells], plan.contexts)


def check_locks(builder: Builder, plan: Plan) -> None:
    for cell in plan.cells if not plan.cohort.floats else ():
        agent, packages = cell.experiment.agent, cell.agent.packages
        locked_for = (*BUILT_IN, *(each.agent for each in cell.suite.experiments.values()))
        if packages and agent not in locked_for and not builder.agent_lock(packages).folder.is_dir():
            raise LabError(
                f"Cohort {plan.cohort.name} has no lock for the agent {agent}. Name it in an experiment of "
                f"{cell.suite.file}, and run `cohortlab lock {plan.cohort.name}`."
            )
    builder.check(locks_of(builder, plan))


async def make_ready(
    engine: Engine,
    builder: Builder,
    cells: Sequence[Cell],
    variables: Mapping[str, str],
    rehearse: bool,
    proven: Collection[Cell] = (),
) -> list[Setting]:
    """All arms of a suite share an image, which holds the programs of every context among these cells."""
    for suite in {cell.suite for cell in cells}:
        upstream_passages(suite, variables)  # a missing credential is found before anything is built
    contexts: dict[tuple[Suite, str, ContextConfig], Context] = {}
    arms: dict[Eval, dict[Context, None]] = {}
    for cell in cells:
        if (key := (cell.suite, cell.context, cell.parts)) not in contexts:
            contexts[key] = await gather_context(engine, builder, *key, variables)
        arms.setdefault(cell.eval, {})[contexts[key]] = None
    images: dict[str, Image] = {}

    async def image(cell: Cell, agent: Sequence[str], servers: list[str]) -> Image:
        if (key := digest(cell.suite.name, agent, servers, cell.pins)) not in images:
            images[key] = await builder.image(engine, cell.suite, agent, servers, cell.pins)
        return images[key]

    settings = []
    service_images = {
        suite: await asyncio.to_thread(_service_images, engine, suite) for suite in {cell.suite for cell in cells}
    }
    for cell in cells:
        own = contexts[cell.suite, cell.context, cell.parts]
        servers = sorted({server for suite, _, parts in contexts if suite is cell.suite for server in parts.mcp})
        settings.append(
            Setting(
                cell=cell,
                cohort=builder.cohort.name,
                rehearsal=rehearse or cell.experiment.agent == "answer",
                context=own,
                rivals=tuple(context for context in arms[cell.eval] if context is not own),
                grading_image=await image(cell, (), []),
                image=await image(cell, cell.agent.packages, servers),
                service_images=service_images[cell.suite],
                proven=cell in proven,
            )
        )
    return settings


def _service_images(engine: Engine, suite: Suite) -> dict[str, str]:
    """No cohort pins an image from a registry, so its id is recorded."""
    return {name: engine.pull(service.image) for name, service in suite.config.services.items() if service.image}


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
        if INDEX not in files:  # a replay starts from a copy of its source's locks
            shutil.rmtree(store.folder / "inputs/locks" / lock.path / "sources", ignore_errors=True)
        store.keep_lock(lock.path, files)
    for setting in settings:
        store.keep_files(f"start-{setting.cell.eval.start_hash}", setting.cell.eval.start)
        store.keep_files(f"remote-{setting.cell.eval.start_hash}", setting.cell.eval.remote)
        store.keep_files(f"context-{setting.context.hash}", setting.context.files)
