"""Which layers make up each image.

debian, base, tools, interpreters          shared by every suite of a cohort
apt, python, node, the suite's Dockerfile  the suite's runtime: what grading runs on
agent                                      one agent's CLI: what that agent's trials run on
"""

from cohortlab.environments.layers import DEBIAN, Layer, image_files
from cohortlab.files import Tree, read_tree
from cohortlab.lab.suites import RUNTIMES, Suite

AGENT_PREFIX = "/opt/agent"


def tools_layer() -> Layer:
    base = Layer("base", DEBIAN, image_files("base", "Dockerfile"))
    return Layer("tools", base, image_files("base", "tools.sh", "tools.txt"), ("bash", "tools.sh"))


def interpreters_layer(lock: Tree) -> Layer:
    files = {**image_files("base", "interpreters.sh", "interpreters.py"), **lock}
    return Layer("interpreters", tools_layer(), files, ("bash", "interpreters.sh"))


def runtime_layer(suite: Suite, layer: Layer, python_lock: Tree, npm_lock: Tree) -> Layer:
    if apt := suite.config.packages.apt:
        layer = Layer("apt", layer, image_files("base", "apt.sh"), ("bash", "apt.sh", *sorted(apt)))
    for runtime, lock, prefix in (("python", python_lock, "/opt/venv"), ("node", npm_lock, "/")):
        if lock:
            layer = Layer(runtime, layer, image_files(runtime, "Dockerfile"))
            layer = packages_layer(f"{runtime}-packages", layer, runtime, lock, prefix)
    if suite.config.runtime not in RUNTIMES:
        dockerfile = suite.folder / suite.config.runtime
        # Beside the evals, the Dockerfile is the whole context: their graders and answers must stay out of the image.
        context = read_tree(dockerfile.parent) if dockerfile.parent != suite.folder else {}
        layer = Layer("suite", layer, {**context, "Dockerfile": read_tree(dockerfile.parent)[dockerfile.name]})
    return layer


def packages_layer(name: str, parent: Layer, runtime: str, lock: Tree, prefix: str) -> Layer:
    return Layer(name, parent, {**image_files(runtime, "install.sh"), **lock}, ("bash", "install.sh", prefix))
