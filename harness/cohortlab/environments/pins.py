"""A suite's lock with some packages at other versions, for one run. All else stays as the cohort has it."""

import re
from collections.abc import Mapping

from cohortlab.environments.layers import BuildError, Layer, workshop
from cohortlab.environments.locks import FILES, NPM_LOCK, UV_COMPILE, Lock, canonical
from cohortlab.errors import LabError
from cohortlab.files import File, Tree
from cohortlab.sandbox.engine import Engine


async def pinned(engine: Engine, interpreters: Layer, lock: Lock, files: Tree, versions: Mapping[str, str]) -> Tree:
    """A version may be a channel: `stable`, or for npm any dist-tag. The cohort's date does not hold for these."""
    if lock.kind == "npm":
        specs = [f"{name}@{'latest' if version == 'stable' else version}" for name, version in versions.items()]
        argv, inputs = [*NPM_LOCK, "--save-exact", *specs], {}
    else:
        wanted = {canonical(name): version for name, version in versions.items()}
        lines = [_requirement(line, wanted) for line in (*lock.requirements, *wanted)]
        argv = [*UV_COMPILE, "--python-version", lock.cohort.config.python, "--output-file", "requirements.txt"]
        argv += [f"--upgrade-package={name}" for name in wanted]
        inputs = {"requirements.in": File("\n".join(lines).encode())}
    try:
        async with workshop(engine, interpreters, {**files, **inputs}) as (_, shell):
            await shell(argv)
            return {name: File((await shell(["cat", name])).encode()) for name in FILES[lock.kind]}
    except BuildError as error:
        asked = ", ".join(f"{name} {version}" for name, version in versions.items())
        raise LabError(f"{asked} does not resolve beside the rest of {lock.path}:\n{error}") from None


def _requirement(line: str, wanted: Mapping[str, str]) -> str:
    """With its extras kept, and its version replaced."""
    name, extras = re.findall(r"([\w.-]+)\s*(\[.*?\])?", line)[0]
    if (version := wanted.get(canonical(name))) is None:
        return line
    return f"{name}{extras}" if version in ("stable", "latest") else f"{name}{extras}=={version}"
