"""Proof of delivery for nothing: each agent starts against the scripted model, and is stopped at its first request."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cohortlab.agents import Agent, Job
from cohortlab.concurrency import for_each
from cohortlab.environments.builder import Builder
from cohortlab.errors import InfraError, Reason
from cohortlab.gateway.wires.base import Json, Wire
from cohortlab.lab.folder import LabFolder
from cohortlab.options import RunOptions
from cohortlab.results.trial_folder import TrialFolder
from cohortlab.running import preparation
from cohortlab.running.attempt import Attempt
from cohortlab.running.delivery import Delivery
from cohortlab.running.identity import PreparedCell, Trial
from cohortlab.running.plan import Cell, Plan
from cohortlab.running.resources import Resources, default_concurrency, open_resources
from cohortlab.sandbox.engine import Engine


class Probe(NamedTuple):
    cell: Cell
    delivery: Delivery
    fault: InfraError | None = None


class Idle(Agent):
    """Stands in for an agent whose requests show nothing, so that only its MCP servers are started."""

    async def work(self, job: Job) -> int:
        return 0


async def probe_delivery(engine: Engine, lab: LabFolder, builder: Builder, plan: Plan) -> list[Probe]:
    """One for each arm of the plan, on the arm's first eval. Where no arm is given anything, there is none."""
    given = {cell.eval for cell in plan.cells if any(cell.parts.model_dump().values())}
    if not (cells := [replace(cell, rehearsal=True) for cell in plan.cells if cell.eval in given and not cell.answer]):
        return []
    arms: dict[object, PreparedCell] = {}
    for prepared in await preparation.make_ready(engine, builder, cells, lab.variables):
        arms.setdefault((prepared.cell.suite, prepared.cell.name, prepared.context), prepared)
    probes: dict[PreparedCell, Probe] = {}
    async with open_resources(engine, lab, RunOptions(rehearse=True)) as resources:

        async def probe(prepared: PreparedCell) -> None:
            with tempfile.TemporaryDirectory() as scratch:
                probes[prepared] = await _probe(resources, prepared, Path(scratch))

        room = plan.options.concurrency or default_concurrency(engine, [cell.grader for cell in cells])
        await for_each(arms.values(), probe, room)
    return [probes[prepared] for prepared in arms.values()]


async def _probe(resources: Resources, prepared: PreparedCell, scratch: Path) -> Probe:
    cell = prepared.cell
    if not (cell.agent.lists_context and "rehearsal" in cell.agent.supports):
        prepared = replace(prepared, cell=replace(cell, agent=Idle()))
        if not prepared.context.servers:
            return Probe(cell, Delivery(prepared))
    attempt = Attempt(resources, Trial(prepared, 1), TrialFolder(scratch))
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
