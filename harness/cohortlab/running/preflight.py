"""What is checked before any spend. `cohortlab doctor` runs the same checks."""

import contextlib
import ipaddress
import shutil
from pathlib import Path
from urllib.parse import urlsplit

from cohortlab.agents import BUILT_IN
from cohortlab.environments.builder import Builder
from cohortlab.errors import CohortlabError, LabError
from cohortlab.running import preparation
from cohortlab.running.plan import Plan

MIN_FREE_MB = 200


def check_disk(results: Path) -> None:
    free = shutil.disk_usage(results if results.exists() else results.parent).free >> 20
    if free < MIN_FREE_MB:
        raise CohortlabError(f"Only {free} MB is free for {results}, and a run needs {MIN_FREE_MB}. Make room.")


def check_locks(builder: Builder, plan: Plan) -> None:
    for cell in plan.cells if not plan.cohort.floats else ():
        agent, packages = cell.experiment.agent, cell.agent.packages
        locked_for = (*BUILT_IN, *(each.agent for each in cell.suite.experiments.values()))
        if packages and agent not in locked_for and not builder.agent_lock(packages).folder.is_dir():
            raise LabError(
                f"Cohort {plan.cohort.name} has no lock for the agent {agent}. Name it in an experiment of "
                f"{cell.suite.file}, and run `cohortlab lock {plan.cohort.name}`."
            )
    builder.check(preparation.locks_of(builder, plan))


def require_private(address: str) -> None:
    """Whoever can reach a Dask port can run code there, so in the clear it must be on loopback."""
    parts = urlsplit(address if "://" in address else f"tcp://{address}")
    with contextlib.suppress(ValueError):
        host = str(parts.hostname)
        if parts.scheme == "tls" or host == "localhost" or ipaddress.ip_address(host).is_loopback:
            return
    raise LabError(f"{address} is beyond loopback, so it needs TLS. Use tls:// addresses; docs/cluster.md shows how.")
