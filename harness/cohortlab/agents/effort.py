"""Proof that an experiment's effort reaches the model, for CLIs that drop or change one without a word."""

from collections.abc import Callable

from cohortlab.agents.base import Job
from cohortlab.errors import InfraError, Reason
from cohortlab.gateway.wires.base import Json, Wire


def require_effort(job: Job, effort_in: Callable[[Json], str | None]) -> None:
    """End the trial at its first request, before that is paid for, unless it asks for the experiment's effort."""
    wanted, inspect = job.experiment.effort, job.grant.on_request

    def check(wire: Wire, request: Json) -> None:
        if (sent := effort_in(request)) != wanted:
            asked = f"the effort '{sent}'" if sent else "no effort"
            problem = f"{job.experiment.agent} has no effort '{wanted}' for {job.model}, and asked for {asked}"
            raise InfraError(Reason.NOT_DELIVERED, f"{problem}. Change the experiment's `effort`, or remove it")
        job.grant.on_request = inspect  # a subagent may be given an effort of its own
        inspect(wire, request)

    if wanted:
        job.grant.on_request = check
