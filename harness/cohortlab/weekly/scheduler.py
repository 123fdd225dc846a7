"""The container that runs a lab's weekly job from cron. It alone gets the Docker socket and the lab's folder."""

import contextlib
import importlib.metadata
import sys
from pathlib import Path

from docker.errors import NotFound

from cohortlab.environments import host, recipes
from cohortlab.environments.layers import Layer, image_files
from cohortlab.errors import LabError
from cohortlab.files import File, bundled, digest, pack, read_tree, under
from cohortlab.sandbox.engine import Engine

SOCKET = "/var/run/docker.sock"


def scheduler_layer() -> Layer:
    """This very cohortlab, on its locked dependencies. It holds nothing of a lab or of the host."""
    cron = Layer("scheduler-cron", recipes.tools_layer(), image_files("base", "apt.sh"), ("bash", "apt.sh", "cron"))
    installed = importlib.metadata.distribution("cohortlab")
    requirements = "\n".join(sorted(each for each in installed.requires or () if "extra ==" not in each))
    inputs = {
        **image_files("scheduler", "install.sh"),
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
    variables, files = host.build_settings()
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
