"""The container that runs a lab's weekly job from cron. It alone gets the Docker socket and the lab's folder."""

import contextlib
import datetime
import importlib.metadata
import re
import sys
from pathlib import Path

from docker.errors import NotFound

from cohortlab.concurrency import run_to_end
from cohortlab.environments import host, recipes
from cohortlab.environments.layers import Layer, ensure, image_files, with_apt
from cohortlab.errors import CohortlabError, LabError, MissingKey
from cohortlab.files import File, bundled, digest, pack, read_tree, under
from cohortlab.gateway.accounts import Accounts
from cohortlab.lab.folder import LabFolder
from cohortlab.lab.packages import MIRROR_VARIABLES
from cohortlab.lab.root import find_root, own_modules
from cohortlab.notices import say
from cohortlab.options import SchedulerOptions
from cohortlab.sandbox.engine import ENGINE_ERRORS, Engine, connected
from cohortlab.weekly.settings import Settings, read_secrets, read_settings
from cohortlab.weekly.steps import check_job, plan_job

SOCKET = "/var/run/docker.sock"
EXTRAS = re.compile(r"bedrock|vertex|azure|embeddings")


def scheduler(options: SchedulerOptions) -> str:
    """Returns a line with the container's name, if it was started."""
    root, starts = find_root(), options.action == "start"
    if starts:
        _check_keys(LabFolder(root), settings := read_settings(root), options.secrets)
    try:
        with connected(options.start_engine) as engine:
            if not starts:
                say("Stopped the scheduler." if stop(engine, root) else "This lab has no scheduler running.")
                return ""
            socket_of(engine)
            start(engine, run_to_end(ensure(engine, scheduler_layer())), root, options.secrets)
    except ENGINE_ERRORS as error:
        raise CohortlabError(f"The engine could not {options.action} the scheduler: {error}") from None
    name, due = container_name(root), settings.due_after(datetime.datetime.now(datetime.UTC))
    say(f"The scheduler is running. Its next time is {due:%Y-%m-%d %H:%M %Z}. Follow it with `docker logs -f {name}`.")
    return f"{name}\n"


def _check_keys(lab: LabFolder, settings: Settings, secrets: Path | None) -> None:
    """Today, and not on Monday night. The shell's variables do not count, since the container will not have them."""
    variables = lab.stored_variables | (read_secrets(secrets) if secrets else {})
    try:
        with own_modules(lab.root):
            check_job(plan_job(lab, settings.cohort, settings.latest, rehearse=False), Accounts(variables))
    except MissingKey as error:
        fix = "Put each key in a file of that name, and give their folder as --secrets DIR."
        raise MissingKey(error.args[0], fix) from None


def scheduler_layer() -> Layer:
    """This very cohortlab, on its locked dependencies. It holds nothing of a lab or of the host."""
    cron = with_apt(recipes.tools_layer(), ["cron"])
    installed = importlib.metadata.distribution("cohortlab")
    declared = [each.partition(";") for each in installed.requires or ()]  # the lab may come to need any of them
    requirements = "\n".join(sorted({name for name, _, extra in declared if not extra or EXTRAS.search(extra)}))
    inputs = {
        **image_files("scheduler", "install.sh"),
        **image_files("base", "interpreters.py", "interpreters.sh"),
        "requirements.txt": File(requirements.encode()),
        "constraints.txt": File(bundled("requirements.lock").read_bytes()),
    }
    dependencies = Layer("scheduler-packages", cron, inputs, ("bash", "install.sh"))
    metadata = f"Metadata-Version: 2.1\nName: cohortlab\nVersion: {installed.version}\n"
    files = {
        **image_files("scheduler", "Dockerfile", "crontab", "start.sh", "tick.sh"),
        **under("harness/cohortlab", read_tree(Path(__file__).parent.parent, skip=["bundled"])),
        **under("harness/cohortlab/bundled/images", read_tree(bundled("images"))),
        f"harness/cohortlab-{installed.version}.dist-info/METADATA": File(metadata.encode()),
    }
    return Layer("scheduler", dependencies, files)


def container_name(root: Path) -> str:
    return f"cohortlab-scheduler-{digest(root.resolve())[:8]}"


def socket_of(engine: Engine) -> str:
    """Its path as the engine sees it."""
    if engine.address.scheme != "http+unix":
        raise LabError("The scheduler mounts the lab and the engine's socket. Start it on the engine's own machine.")
    in_a_vm = "Docker Desktop" in engine.info["OperatingSystem"] or not sys.platform.startswith("linux")
    return SOCKET if in_a_vm else engine.address.path


def start(engine: Engine, image: str, root: Path, secrets: Path | None) -> None:
    """In place of this lab's earlier one, whose job, if it had one under way, is resumed."""
    mounts = [(socket_of(engine), SOCKET, False), (str(root.resolve()), "/lab", False)]
    mounts += [(str(secrets.resolve()), "/run/secrets", True)] if secrets else []
    config = {
        "Image": image,
        "HostConfig": {
            "Mounts": [{"Type": "bind", "Source": s, "Target": t, "ReadOnly": locked} for s, t, locked in mounts],
            "RestartPolicy": {"Name": "unless-stopped"},
            "Init": True,
            "SecurityOpt": ["no-new-privileges"],
            "LogConfig": {"Type": "json-file", "Config": {"max-size": "10m", "max-file": "3"}},
        },
    }
    stop(engine, root)
    container = engine.api.create_container_from_config(config, container_name(root))["Id"]  # type: ignore[no-untyped-call]
    # Mirrors and proxies may hold logins, so they too go in as files, which `docker inspect` does not show.
    variables, files = host.build_settings(MIRROR_VARIABLES)
    files = {"own-ca.pem": files.pop("ca.pem"), **files}
    files |= {f"variables/{name}": value.encode() for name, value in variables.items()}
    engine.api.put_archive(container, "/", pack(under(host.FOLDER, {name: File(data) for name, data in files.items()})))
    engine.api.start(container)


def stop(engine: Engine, root: Path) -> bool:
    """Whether there was one."""
    with contextlib.suppress(NotFound):
        engine.api.remove_container(container_name(root), force=True)
        return True
    return False
