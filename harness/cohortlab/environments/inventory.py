"""What is really installed in an image."""

import json
from collections.abc import Mapping

from cohortlab.environments.builds import Build
from cohortlab.environments.layers import BuildError, image_files
from cohortlab.files import digest, write_atomically
from cohortlab.lab.models import Limits
from cohortlab.lab.packages import ECOSYSTEMS
from cohortlab.results.records import LOCKED_ECOSYSTEMS, SYSTEM_ECOSYSTEMS, Environment, Package
from cohortlab.sandbox.container import trial_container
from cohortlab.sandbox.engine import Engine


async def read_back(engine: Engine, image: str, builds: Mapping[tuple[str, str], Build]) -> Environment:
    """An image id names its content, so the answer is kept.

    A build's version gains its content's hash. Its commit is recorded apart, and counts in no id: a commit that
    only edits a skill leaves the environment as it was.
    """
    scripts = image_files("base", "inventory.py")
    for runtime in ECOSYSTEMS.values():
        scripts |= image_files(runtime, f"{runtime}_packages.py")
    if not (kept := engine.state / f"{digest(image, scripts)}.inventory").is_file():
        async with trial_container(engine, image, Limits()) as container:
            results = [await container.run(["/usr/bin/python3", "-I", "-"], stdin=[s.data]) for s in scripts.values()]
        if failed := next((result for result in results if result.exit_code), None):
            raise BuildError(f"Could not read what is installed in the image: {failed.stderr[-1000:]}")
        write_atomically(kept, json.dumps([row for result in results for row in json.loads(result.stdout)]))
    (_, _, architecture), *packages = json.loads(kept.read_bytes())
    rows = []
    for kind, name, version in sorted(set(map(tuple, packages))):
        if build := builds.get((locked_kind := kind.removesuffix("-native"), name)):
            kind, version = locked_kind, build.version(version)
        rows.append((kind, name, version))
    rows += [("git", name, build.commit) for (_, name), build in builds.items() if build.commit]
    return Environment(
        env_id=digest([row for row in rows if row[0] in LOCKED_ECOSYSTEMS]),
        os_id=digest(architecture, [row for row in rows if row[0] in SYSTEM_ECOSYSTEMS]),
        architecture=architecture,
        packages=[Package(ecosystem=kind, name=name, version=version) for kind, name, version in rows],
    )
