"""Which layers make up each image.

debian, base, tools, interpreters          shared by every suite of a cohort
apt, python, node, the suite's Dockerfile  the suite's runtime: what grading runs on
agent                                      one agent's CLI: what that agent's trials run on
server                                     an MCP server's packages, closed to the agent unless its context has it
"""

import functools
from collections.abc import Callable, Mapping
from pathlib import Path

from cohortlab.environments.builds import archives, builds_in
from cohortlab.environments.layers import DEBIAN, Layer, image_files
from cohortlab.environments.source_files import read_shareable
from cohortlab.files import File, Tree, digest, read_text, under
from cohortlab.lab.suites import RUNTIMES, Suite

VENV = "/opt/venv"
AGENT_PREFIX = "/opt/agent"
SERVER_PREFIX = "/opt/servers"


def tools_layer() -> Layer:
    base = Layer("base", DEBIAN, image_files("base", "Dockerfile"))
    return Layer("tools", base, image_files("base", "tools.sh", "tools.txt"), ("bash", "tools.sh"))


def interpreters_layer(lock: Tree) -> Layer:
    files = {**image_files("base", "interpreters.sh", "interpreters.py"), **lock}
    return Layer("interpreters", tools_layer(), files, ("bash", "interpreters.sh"))


def runtime_layer(
    suite: Suite, layer: Layer, python_lock: Tree, npm_lock: Tree, add_programs: Callable[[Layer], Layer], stamp: str
) -> Layer:
    """An agent's CLI and servers go on top, unless only builds would lie under them: those change with each edit."""
    builds_last = not suite.config.setup and suite.config.runtime in RUNTIMES
    if suite.config.services:
        layer = Layer("service-user", layer, image_files("service", "Dockerfile"))
    if apt := suite.config.packages.apt:
        layer = Layer("apt", layer, image_files("base", "apt.sh"), ("bash", "apt.sh", *sorted(apt)))
    if python_lock:
        layer = Layer("python", layer, image_files("python", "Dockerfile"))
        layer = packages_layer("python-packages", layer, "python", _without_builds(python_lock), VENV)
    if npm_lock:
        layer = Layer("node", layer, image_files("node", "Dockerfile"))
    tarballs = archives(builds_in(npm_lock))
    if npm_lock and not tarballs:
        layer = packages_layer("node-packages", layer, "node", _without_builds(npm_lock), "/")
    if builds_last:
        layer = add_programs(layer)
    if tarballs:
        files = {**image_files("node", "install.sh", "builds.sh"), **_without_builds(npm_lock), **tarballs}
        layer = Layer("node-packages", layer, files, ("bash", "builds.sh"))
    if wheels := archives(builds_in(python_lock)):
        layer = Layer(
            "python-builds", layer, {**image_files("python", "builds.sh"), **wheels}, ("bash", "builds.sh", VENV)
        )
    if stamp:
        layer = Layer("stamp", layer, {"Dockerfile": File(f"ARG BASE\nFROM $BASE\nLABEL stamp={stamp}\n".encode())})
    if suite.config.setup:
        layer = Layer(
            "setup", layer, _with_its_folder(suite, suite.config.setup, "setup.sh"), ("bash", "-e", "setup.sh")
        )
    if suite.config.runtime not in RUNTIMES:
        layer = Layer("suite", layer, _with_its_folder(suite, suite.config.runtime, "Dockerfile"))
    return layer if builds_last else add_programs(layer)


@functools.cache
def recipe_hash(suite: Suite) -> str | None:
    """Of what a suite does to its image beyond installing packages, which no env_id shows."""
    return digest([_with_its_folder(suite, step, "") for step in suite.steps]) if suite.steps else None


def _without_builds(lock: Tree) -> Tree:
    return {name: file for name, file in lock.items() if not name.startswith("sources/")}


def files_beside(suite: Suite, step: Path) -> Tree:
    return read_shareable(folder) if (folder := suite.folder_of(step)) else {}


def _with_its_folder(suite: Suite, path: str | Path, name: str) -> Tree:
    return {**files_beside(suite, suite.folder / path), name: File(read_text(suite.folder / path).encode())}


def server_layer(parent: Layer, name: str, locks: Mapping[str, Tree]) -> Layer:
    files = image_files("base", "server.sh")
    for kind, lock in locks.items():
        runtime = "python" if kind == "python" else "node"
        files |= under(runtime, {**image_files(runtime, "install.sh"), **lock})
    return Layer("server", parent, files, ("bash", "server.sh", f"{SERVER_PREFIX}/{name}"))


def packages_layer(name: str, parent: Layer, runtime: str, lock: Tree, prefix: str) -> Layer:
    return Layer(name, parent, {**image_files(runtime, "install.sh"), **lock}, ("bash", "install.sh", prefix))
