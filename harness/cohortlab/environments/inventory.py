"""What is really installed in an image."""

import json
from collections.abc import Mapping

from cohortlab.environments.builds import Build
from cohortlab.environments.layers import BuildError, image_files
from cohortlab.files import digest, write_atomically
from cohortlab.history.records import LOCKED_ECOSYSTEMS, SYSTEM_ECOSYSTEMS, Environment, Package
from cohortlab.lab.models import Limits
from cohortlab.sandbox.container import trial_container
from cohortlab.sandbox.engine import Engine


async def read_back(engine: Engine, image: str, builds: Mapping[tuple[str, str], Build]) -> Environment:
    """An image id names its content, so the answer is kept.

    A build's version gains its content's hash. Its commit is recorded apart, and counts in no id: a commit that
    only edits a skill leaves the environment as it was.
    """
    script = image_files("base", "inventory.py")["inventory.py"].data
    kept = engine.state / f"{digest(image, script)}.inventory"
    if not kept.is_file():
        async with trial_container(engine, image, Limits()) as container:
            result = await container.run(["/usr/bin/python3", "-I", "-"], stdin=[script])
        if result.exit_code:
            raise BuildError(f"Could not read what is installed in the image: {result.stderr[-1000:]}")
        write_atomically(kept, result.stdout)
    found = json.loads(kept.read_bytes())
    rows = []
    for kind, name, version in found["packages"]:
        if build := builds.get((locked_kind := kind.removesuffix("-native"), name)):
            kind, version = locked_kind, build.version(version)
        rows.append((kind, name, version))
    rows += [("git", name, build.commit) for (_, name), build in builds.items() if build.commit]
    return Environment(
        env_id=digest([row for row in rows if row[0] in LOCKED_ECOSYSTEMS]),
        os_id=digest(found["architecture"], [row for row in rows if row[0] in SYSTEM_ECOSYSTEMS]),
        architecture=found["architecture"],
        packages=[Package(ecosystem=kind, name=name, version=version) for kind, name, version in rows],
    )
