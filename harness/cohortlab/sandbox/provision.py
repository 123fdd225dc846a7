"""Installing and starting the distribution's Docker engine, where that is ours to do."""

import contextlib
import os
import platform
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from docker.errors import DockerException
from filelock import FileLock

from cohortlab.errors import CohortlabError
from cohortlab.files import user_cache
from cohortlab.notices import say

LOG = Path("/var/log/cohortlab-dockerd.log")
PID_FILES = {"dockerd": "/var/run/docker.pid", "containerd": "/var/run/docker/containerd/containerd.pid"}


def is_possible() -> bool:
    if sys.platform != "linux" or os.geteuid() != 0 or os.environ.get("DOCKER_HOST"):
        return False
    release = platform.freedesktop_os_release()
    return "debian" in f"{release['ID']} {release.get('ID_LIKE', '')}"


def advice(error: str) -> str:
    """The one step that gets this user an engine."""
    if os.environ.get("DOCKER_HOST"):
        return "Start the engine that DOCKER_HOST names, or unset the variable."
    if is_possible():
        return "Add --start-engine to have the distribution's engine installed and started."
    if "Permission denied" in error:
        return "Run `sudo usermod -aG docker $USER` and log in again."
    if sys.platform == "darwin":
        return "Start Docker Desktop (install it with `brew install --cask docker`)."
    if shutil.which("dockerd"):
        return "Run `sudo systemctl start docker`."
    return "Install one: https://docs.docker.com/engine/install/"


def start_engine[T](connect: Callable[[], T]) -> T:
    with FileLock(user_cache() / "engine.lock"):
        with contextlib.suppress(DockerException):
            return connect()  # another process started it while this one waited
        if not shutil.which("dockerd"):
            say("No Docker engine is installed. Installing the distribution's (docker.io) with apt-get.")
            _run("apt-get", "update")
            _run("apt-get", "install", "-y", "--no-install-recommends", "docker.io", "iptables")
        if Path("/run/systemd/system").is_dir():
            say("Starting the Docker engine with systemctl.")
            _run("systemctl", "start", "docker")
        else:
            say(f"Starting the Docker engine. It keeps running, and logs to {LOG}.")
            _remove_stale_pid_files()
            with LOG.open("ab") as log:
                # A bare environment: the engine outlives this process and must not keep its provider keys.
                kept = {name: value for name, value in os.environ.items() if name.upper().endswith("_PROXY")}
                env = {"PATH": os.environ["PATH"], **kept}
                subprocess.run(["setsid", "-f", "dockerd"], stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=env)
        deadline = time.monotonic() + 90
        while time.monotonic() < deadline:
            with contextlib.suppress(DockerException):
                return connect()
            time.sleep(0.2)
    raise CohortlabError(f"The Docker engine did not start. See {LOG}, or `journalctl -u docker`.")


def _remove_stale_pid_files() -> None:
    """The engine refuses to start when a dead one's process id now belongs to another program, or to a zombie."""
    for program, name in PID_FILES.items():
        with contextlib.suppress(FileNotFoundError):
            executable = Path(f"/proc/{Path(name).read_text().strip()}/exe")
            if not executable.exists() or executable.resolve().name != program:
                Path(name).unlink()


def _run(*argv: str) -> None:
    env = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
    done = subprocess.run(argv, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise CohortlabError(f"`{' '.join(argv)}` failed:\n{done.stderr[-2000:]}")
