"""Proof of delivery for nothing: each agent starts against the scripted model, and is stopped at its first request."""

import dataclasses
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from cohortlab.agents import Agent, Job
from cohortlab.environments.builder import Builder
from cohortlab.errors import InfraError, Reason
from cohortlab.gateway.wires.base import Json, Wire
from cohortlab.running import layout, pool
from cohortlab.running.attempt import Attempt
from cohortlab.running.bench import Bench, open_bench
from cohortlab.running.delivery import Delivery
from cohortlab.running.folder import TrialFolder
from cohortlab.running.identity import Setting, Trial
from cohortlab.running.plan import Cell, Plan
from cohortlab.sandbox.engine import Engine


class Probe(NamedTuple):
    cell: Cell
    delivery: Delivery
    fault: InfraError | None = None


class Idle(Agent):
    """Stands in for an agent whose requests show nothing, so that only its MCP servers are started."""

    async def work(self, job: Job) -> int:
        return 0


async def probe_delivery(
    engine: Engine, builder: Builder, plan: Plan, variables: Mapping[str, str], concurrency: int | None
) -> list[Probe]:
    """One for each arm of the plan, on the arm's first eval. Where no arm is given anything, there is none."""
    given = {cell.eval for cell in plan.cells if any(cell.parts.model_dump().values())}
    if not (cells := [cell for cell in plan.cells if cell.eval in given and not cell.answer]):
        return []
    arms: dict[object, Setting] = {}
    for setting in await layout.make_ready(engine, builder, cells, variables, rehearse=True):
        arms.setdefault((setting.cell.suite, setting.cell.name, setting.context), setting)
    probes: dict[Setting, Probe] = {}
    async with open_bench(engine, rehearse=True, variables=variables) as bench:

        async def probe(setting: Setting) -> None:
            with tempfile.TemporaryDirectory() as scratch:
                probes[setting] = await _probe(bench, setting, Path(scratch))

        room = concurrency or pool.default_concurrency(engine, [cell.grader for cell in cells])
        await pool.each(arms.values(), probe, room)
    return [probes[setting] for setting in arms.values()]


async def _probe(bench: Bench, setting: Setting, scratch: Path) -> Probe:
    cell = setting.cell
    if not (cell.agent.lists_context and "rehearsal" in cell.agent.supports):
        setting = dataclasses.replace(setting, cell=dataclasses.replace(cell, agent=Idle()))
        if not setting.context.servers:
            return Probe(cell, Delivery(setting))
    attempt = Attempt(bench, Trial(setting, 1), TrialFolder(scratch))
    enough = InfraError(Reason.INTERRUPTED, "the first request has been seen")

    def inspect(wire: Wire, request: Json) -> None:
        attempt.delivery.inspect(wire, request)
        if attempt.delivery.inspected:
            raise enough

    attempt.grant.on_request = inspect
    try:
        await attempt.run()
    except InfraError as fault:
        return Probe(cell, attempt.delivery, None if fault is enough else fault)
    return Probe(cell, attempt.delivery)
