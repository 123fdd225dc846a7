"""The scheduler command."""

import datetime
from argparse import Namespace
from pathlib import Path

from cohortlab.environments.layers import ensure
from cohortlab.errors import CohortlabError, MissingKey
from cohortlab.lab.lab import Lab
from cohortlab.lab.root import find_root
from cohortlab.notices import say
from cohortlab.running.pool import run_to_end
from cohortlab.sandbox.engine import ENGINE_ERRORS, connected
from cohortlab.weekly import scheduler as container
from cohortlab.weekly.plans import check_job, plan_job
from cohortlab.weekly.settings import Settings, read_secrets, read_settings


def scheduler(args: Namespace) -> int:
    root = find_root()
    try:
        return _start(root, args) if args.action == "start" else _stop(root, args)
    except ENGINE_ERRORS as error:
        raise CohortlabError(f"The engine could not {args.action} the scheduler: {error}") from None


def _start(root: Path, args: Namespace) -> int:
    settings = read_settings(root)
    _check_keys(Lab(root), settings, args.secrets)
    with connected(args.start_engine) as engine:
        container.socket_of(engine)
        container.start(engine, run_to_end(ensure(engine, container.scheduler_layer())), root, args.secrets)
    name, due = container.container_name(root), settings.due_after(datetime.datetime.now(datetime.UTC))
    say(f"The scheduler is running. Its next time is {due:%Y-%m-%d %H:%M %Z}. Follow it with `docker logs -f {name}`.")
    print(name)
    return 0


def _check_keys(lab: Lab, settings: Settings, secrets: Path | None) -> None:
    """Today, and not on Monday night. The shell's variables do not count, since the container will not have them."""
    plans = plan_job(lab, settings.cohort, settings.latest, rehearse=False)
    variables = lab.stored_variables | (read_secrets(secrets) if secrets else {})
    try:
        check_job(plans, variables)
    except MissingKey as error:
        fix = "Put each key in a file of that name, and give their folder as --secrets DIR."
        raise MissingKey(error.args[0], fix) from None


def _stop(root: Path, args: Namespace) -> int:
    with connected(args.start_engine) as engine:
        stopped = container.stop(engine, root)
    say("Stopped the scheduler." if stopped else "This lab has no scheduler running.")
    return 0
