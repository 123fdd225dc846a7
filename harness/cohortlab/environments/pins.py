"""A suite's lock with some packages at other versions, for one run. All else stays as the cohort has it."""

import json
from collections.abc import Mapping

from cohortlab.environments.builds import as_files, builds_in
from cohortlab.environments.layers import BuildError, Layer, workshop
from cohortlab.environments.locks import FILES, NPM_LOCK, Lock, python_request
from cohortlab.errors import LabError
from cohortlab.files import File, Tree
from cohortlab.lab.origins import canonical, name_in, split_requirement
from cohortlab.sandbox.engine import Engine


async def pinned(engine: Engine, interpreters: Layer, lock: Lock, files: Tree, versions: Mapping[str, str]) -> Tree:
    """A version may be a channel: `stable`, or for npm any dist-tag. The cohort's date does not hold for these."""
    moved = {name_in(lock.kind, name) for name in versions}
    builds = {name: build for name, build in builds_in(files).items() if name not in moved}
    if lock.kind == "npm":
        specs = [exactly("npm", name, version) for name, version in versions.items()]
        argv, inputs = [*NPM_LOCK, "--save-exact", *specs], _without_overrides(files, moved)
    else:
        wanted = {canonical(name): version for name, version in versions.items()}
        lines, argv = python_request(lock, builds)
        lines = [_requirement(line, wanted) for line in (*lines, *wanted)]
        argv += [f"--upgrade-package={name}" for name in wanted]
        inputs = {"requirements.in": File("\n".join(lines).encode())}
    try:
        async with workshop(engine, interpreters, {**files, **inputs}) as (_, shell):
            await shell(argv)
            locked = {name: File((await shell(["cat", name])).encode()) for name in FILES[lock.kind]}
            return locked | (as_files(builds) if builds else {})
    except BuildError as error:
        asked = ", ".join(f"{name} {version}" for name, version in versions.items())
        raise LabError(f"{asked} does not resolve beside the rest of {lock.path}:\n{error}") from None


def _without_overrides(files: Tree, names: set[str]) -> dict[str, File]:
    """npm refuses to move a package that an override holds."""
    manifest = json.loads(files["package.json"].data)
    if names.isdisjoint(held := manifest.get("overrides", {})):
        return {}
    manifest["overrides"] = {name: version for name, version in held.items() if name not in names}
    return {"package.json": File(json.dumps(manifest, indent=2).encode())}


def _requirement(line: str, wanted: Mapping[str, str]) -> str:
    """With its extras kept, and its version replaced."""
    name, extras = split_requirement(line)
    if (version := wanted.get(name)) is None:
        return line
    return exactly("python", f"{name}{extras}", version)


def exactly(kind: str, name: str, version: str) -> str:
    """What asks for one version or channel of a package."""
    if kind == "npm":
        return f"{name}@{'latest' if version == 'stable' else version}"
    return name if version in ("stable", "latest") else f"{name}=={version}"
