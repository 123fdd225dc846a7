"""From a cohort to the images that trials run on."""

import dataclasses
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from cohortlab.environments import git, recipes
from cohortlab.environments.layers import BuildError, Layer, ensure, image_files, with_relay
from cohortlab.environments.locks import Lock
from cohortlab.environments.pins import pinned
from cohortlab.errors import LabError
from cohortlab.files import File, Tree, digest, write_atomically
from cohortlab.history.records import Environment, Package
from cohortlab.lab.cohorts import Cohort
from cohortlab.lab.models import Limits, Packages, Source
from cohortlab.lab.suites import Suite
from cohortlab.notices import say
from cohortlab.sandbox.container import trial_container
from cohortlab.sandbox.engine import Engine

LOCKED_ECOSYSTEMS = ("interpreter", "python", "npm")
SYSTEM_ECOSYSTEMS = ("deb", "conda")  # npm-native is in neither: it follows from the lock and the architecture


@dataclass(frozen=True)
class Image:
    id: str
    environment: Environment


class Builder:
    def __init__(self, cohort: Cohort) -> None:
        self.cohort = cohort
        self.resolved: dict[Lock, Tree] = {}
        specs = (f"python {cohort.config.python}.*", f"nodejs {cohort.config.node}")
        self._interpreters = Lock(cohort, "interpreters", "interpreters", specs)

    def suite_locks(self, suite: Suite) -> dict[str, Lock]:
        return self._package_locks(f"suites/{suite.name}", suite.config.packages, "pip")  # agents look around with pip

    def server_locks(self, suite: Suite, server: str) -> dict[str, Lock]:
        return self._package_locks(f"suites/{suite.name}/mcp/{server}", suite.config.mcp[server].packages)

    def _package_locks(self, path: str, packages: Packages, *tools: str) -> dict[str, Lock]:
        locks = {}
        if packages.python:
            locks["python"] = Lock(self.cohort, f"{path}/python", "python", (*packages.python, *tools))
        if packages.npm:
            locks["npm"] = Lock(self.cohort, f"{path}/npm", "npm", packages.npm)
        return locks

    def agent_lock(self, packages: Sequence[str]) -> Lock:
        name = "+".join(re.sub(r"[^\w.]+", "-", package).strip("-") for package in packages)
        return Lock(self.cohort, f"agents/{name}", "npm", tuple(packages))

    def git_lock(self, source: Source) -> Lock:
        name = re.sub(r"[^\w.]+", "-", str(source.git).rstrip("/").rpartition("/")[2].removesuffix(".git"))
        return Lock(
            self.cohort, f"git/{name}-{digest(source.git, source.ref)[:8]}", "git", (str(source.git), source.ref)
        )

    def context_locks(self, suite: Suite, name: str) -> list[Lock]:
        context = suite.contexts[name]
        sources = [*map(suite.skills.__getitem__, context.skills), *map(suite.plugins.__getitem__, context.plugins)]
        servers = [*context.mcp, *(server for mode in suite.config.modes.values() for server in mode.mcp)]
        of_servers = [lock for server in servers for lock in self.server_locks(suite, server).values()]
        return [*of_servers, *(self.git_lock(source) for source in sources if source.git)]

    def locks_for(
        self, suites: Iterable[Suite], agents: Iterable[Sequence[str]] = (), contexts: Iterable[tuple[Suite, str]] = ()
    ) -> list[Lock]:
        """`agents` holds each agent's npm packages."""
        locks = [self._interpreters, *(lock for suite in suites for lock in self.suite_locks(suite).values())]
        locks += [lock for suite, name in contexts for lock in self.context_locks(suite, name)]
        return list(dict.fromkeys([*locks, *map(self.agent_lock, filter(None, agents))]))

    def check(self, locks: Iterable[Lock]) -> None:
        """Refuse a pinned cohort whose locks are missing or out of date. This needs no engine."""
        if not self.cohort.floats:
            self.resolved |= {lock: lock.read() for lock in locks}

    def adopt(self, kept: Path, locks: Iterable[Lock], keep_own: bool = False) -> None:
        """Use the locks that a run kept, to build its environment again; with `keep_own`, only where none is pinned."""
        for lock in locks:
            for folder in [kept / lock.path, *kept.glob(f"{lock.path}+*")]:  # the second kind have overrides
                each = dataclasses.replace(lock, path=folder.relative_to(kept).as_posix())
                if (files := each.kept_in(kept)) and not (keep_own and each in self.resolved):
                    self.resolved[each] = files

    async def relock(self, engine: Engine, locks: Iterable[Lock], refresh: bool) -> list[Lock]:
        """Write the locks that are missing or out of date; with `refresh`, all of them."""
        written = []
        for lock in locks:
            if refresh or not _is_current(lock):
                self.resolved[lock] = await self._resolve(engine, lock)
                lock.write(self.resolved[lock])
                written.append(lock)
        return written

    async def image(
        self,
        engine: Engine,
        suite: Suite,
        agent: Sequence[str] = (),
        servers: Iterable[str] = (),
        pins: Mapping[str, str] | None = None,
    ) -> Image:
        """The suite's runtime, with an agent's npm packages and these MCP servers' packages on top."""
        locks = {kind: await self._pinned(engine, lock, pins or {}) for kind, lock in self.suite_locks(suite).items()}
        for key in pins or ():
            if key.partition(":")[0] not in locks:
                raise LabError(f"{suite.file}: {key} cannot be overridden, since the suite has no such [packages].")
        layer = await self._interpreters_layer(engine)
        layer = recipes.runtime_layer(suite, layer, locks.get("python", {}), locks.get("npm", {}))
        if agent:
            lock = await self.files(engine, self.agent_lock(agent))
            layer = recipes.packages_layer("agent", layer, "node", lock, recipes.AGENT_PREFIX)
        for server in sorted(servers):
            if own := {kind: await self.files(engine, lock) for kind, lock in self.server_locks(suite, server).items()}:
                layer = recipes.server_layer(layer, server, own)
        image = await ensure(engine, with_relay(layer))
        return Image(image, await read_back(engine, image))

    def pinned_lock(self, lock: Lock, pins: Mapping[str, str]) -> tuple[Lock, dict[str, str]]:
        """The lock that these overrides make of one, and the versions that concern it."""
        versions = {key.partition(":")[2]: version for key, version in pins.items() if key.startswith(f"{lock.kind}:")}
        return dataclasses.replace(lock, path=f"{lock.path}+{digest(versions)}") if versions else lock, versions

    async def _pinned(self, engine: Engine, lock: Lock, pins: Mapping[str, str]) -> Tree:
        """A channel is resolved once in each run."""
        changed, versions = self.pinned_lock(lock, pins)
        if versions and changed not in self.resolved:
            say(f"Resolving {', '.join(f'{name} {version}' for name, version in versions.items())}")
            files = await self.files(engine, lock)
            self.resolved[changed] = await pinned(engine, await self._interpreters_layer(engine), lock, files, versions)
        return await self.files(engine, changed)

    async def files(self, engine: Engine, lock: Lock) -> Tree:
        """A floating cohort is resolved afresh, once in each run."""
        if lock not in self.resolved:
            self.resolved[lock] = await self._resolve(engine, lock) if self.cohort.floats else lock.read()
        return self.resolved[lock]

    async def _resolve(self, engine: Engine, lock: Lock) -> Tree:
        say(f"Resolving {lock.path} for {self.cohort.name}")
        if lock.kind == "git":
            url, ref = lock.requirements
            return {"commit.txt": File(f"{git.commit_at(url, ref, lock.cutoff)}\n".encode())}
        layer = recipes.tools_layer() if lock.kind == "interpreters" else await self._interpreters_layer(engine)
        await ensure(engine, layer)
        return await lock.resolve(engine, layer)

    async def _interpreters_layer(self, engine: Engine) -> Layer:
        return recipes.interpreters_layer(await self.files(engine, self._interpreters))


def _is_current(lock: Lock) -> bool:
    try:
        return bool(lock.read())
    except LabError:
        return False


async def read_back(engine: Engine, image: str) -> Environment:
    """What is installed in an image. An image id names its content, so the answer is kept."""
    script = image_files("base", "inventory.py")["inventory.py"].data
    kept = engine.state / f"{digest(image, script)}.inventory"
    if not kept.is_file():
        async with trial_container(engine, image, Limits()) as container:
            result = await container.run(["/usr/bin/python3", "-I", "-"], stdin=[script])
        if result.exit_code:
            raise BuildError(f"Could not read what is installed in the image: {result.stderr[-1000:]}")
        write_atomically(kept, result.stdout)
    found = json.loads(kept.read_bytes())
    return Environment(
        env_id=digest([row for row in found["packages"] if row[0] in LOCKED_ECOSYSTEMS]),
        os_id=digest(found["architecture"], [row for row in found["packages"] if row[0] in SYSTEM_ECOSYSTEMS]),
        architecture=found["architecture"],
        packages=[Package(ecosystem=kind, name=name, version=version) for kind, name, version in found["packages"]],
    )
