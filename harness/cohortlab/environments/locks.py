"""A cohort's locks: what each is made from, whether it is still current, and resolving it.

Resolving happens in a container, with the cohort's own interpreters. On the host it would depend on the host: npm,
for one, passes over releases that ask for a newer Node than the one that runs it.
"""

import json
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from cohortlab.environments import interpreters
from cohortlab.environments.builds import Build, archives, as_files, builds_in
from cohortlab.environments.ecosystems import Ecosystem, Request, ecosystem
from cohortlab.environments.layers import BuildError, Layer, image_files, workshop
from cohortlab.errors import LabError
from cohortlab.files import File, Tree, read_text, read_tree, under, write_atomically, write_tree
from cohortlab.lab.cohorts import Cohort
from cohortlab.lab.packages import ECOSYSTEMS, Origin
from cohortlab.sandbox.engine import Engine

OTHER_FILES = {"interpreters": (interpreters.FILE,), "git": ("commit.txt",)}


@dataclass(frozen=True)
class Lock:
    cohort: Cohort
    path: str  # under the cohort's locks/
    kind: str  # an ecosystem, `interpreters` or `git`
    requirements: tuple[str, ...]
    origins: tuple[Origin, ...] = ()  # the packages that have a source of their own

    @property
    def folder(self) -> Path:
        return self.cohort.folder / "locks" / self.path

    @property
    def ecosystem(self) -> Ecosystem:
        return ecosystem(self.kind)

    @property
    def file_names(self) -> tuple[str, ...]:
        return OTHER_FILES.get(self.kind) or self.ecosystem.lock_files

    def _inputs(self, files: Tree) -> dict[str, object]:
        """What decides this lock. An override counts only if the package is in it."""
        config = self.cohort.config
        built = [f"{origin.name} from its source" for origin in self.origins]
        inputs: dict[str, object] = {"date": str(config.date), "requirements": sorted([*self.requirements, *built])}
        if own := ECOSYSTEMS.get(self.kind):
            overrides = {self.ecosystem.name_in(name): v for name, v in getattr(config.overrides, self.kind).items()}
            locked = self.ecosystem.locked_names(files) if overrides else ()
            inputs[own.runtime] = getattr(config, own.runtime, None)
            inputs["overrides"] = {name: version for name, version in overrides.items() if name in locked}
        return inputs

    def read(self) -> Tree:
        """The stored lock, provided that it was made from what the suite and the cohort ask for today."""
        fix = f"Run `cohortlab lock {self.cohort.folder.name}`."
        if not all((self.folder / name).is_file() for name in ("inputs.json", *self.file_names)):
            raise LabError(f"Cohort {self.cohort.name} has no lock for {self.path}. {fix}")
        files = {name: File(read_text(self.folder / name).encode()) for name in self.file_names}
        try:
            stored = dict(json.loads(read_text(self.folder / "inputs.json")))
        except ValueError, TypeError:
            raise LabError(f"{self.folder / 'inputs.json'}: is damaged. {fix}") from None
        for key, value in self._inputs(files).items():
            if stored.get(key) != value:
                raise LabError(f"{self.folder}: locked with {key} = {stored.get(key)}, which is now {value}. {fix}")
        return files | under("sources", read_tree(self.folder / "sources"))

    def kept_in(self, folder: Path) -> Tree:
        paths = {name: folder / self.path / name for name in self.file_names}
        files = {name: File(path.read_bytes()) for name, path in paths.items() if path.is_file()}
        return files | under("sources", read_tree(folder / self.path / "sources"))

    def write(self, files: Tree) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        write_tree(self.folder, files)
        write_atomically(self.folder / "inputs.json", json.dumps(self._inputs(files), indent=2) + "\n")

    async def resolve(self, engine: Engine, layer: Layer, builds: Mapping[str, Build], earlier: Tree) -> Tree:
        """With these builds in place of any release of theirs. What an `earlier` lock holds stays, if it can."""
        if self.kind == "interpreters":
            return await self._resolve_interpreters(engine, layer, earlier)
        try:
            async with workshop(engine, layer, {**earlier, **archives(builds)}) as shop:
                await self.ecosystem.resolve(shop, Request(self.requirements, self.cohort, builds), earlier)
                return await shop.read(*self.file_names)
        except BuildError as error:
            instead = "leave the suite out of `suites`"
            if (parts := self.path.split("/"))[2:3] == ["mcp"]:
                instead = f'name the contexts that have this server, as in `skip_contexts.{parts[1]} = ["mcp"]`,'
            raise LabError(
                f"{self.path} does not resolve in cohort {self.cohort.name}:\n{error}\n"
                f"If a package has no release by the cohort's date, give it a version under [overrides] in "
                f"{self.cohort.file}, or {instead} there."
            ) from None

    async def _resolve_interpreters(self, engine: Engine, layer: Layer, earlier: Tree) -> Tree:
        cohort, here = self.cohort, interpreters.platform_of(engine.architecture)
        try:
            async with workshop(engine, layer, image_files("base", "interpreters.py")) as shop:
                solve = interpreters.solver_in(shop)
                if earlier:
                    parts = await interpreters.make_whole(solve, cohort, interpreters.parts_in(earlier, cohort), here)
                else:
                    parts = await interpreters.resolve(solve, cohort, self.requirements, here)
        except BuildError as error:
            raise LabError(
                f"The interpreters do not resolve in cohort {cohort.name}:\n{error}\n"
                f"Check that conda-forge can be reached, and has the `python` and `node` of {cohort.file}."
            ) from None
        return interpreters.as_lock(parts)

    async def moved(self, engine: Engine, layer: Layer, files: Tree, versions: Mapping[str, str]) -> Tree:
        """With some packages at other versions or channels, for one run. All else stays as `files` has it."""
        names = set(map(self.ecosystem.name_in, versions))
        builds = {name: build for name, build in builds_in(files).items() if name not in names}
        try:
            async with workshop(engine, layer, files) as shop:
                await self.ecosystem.move(shop, Request(self.requirements, self.cohort, builds), files, versions)
                return await shop.read(*self.file_names) | (as_files(builds) if builds else {})
        except BuildError as error:
            asked = ", ".join(f"{name} {version}" for name, version in versions.items())
            raise LabError(f"{asked} does not resolve beside the rest of {self.path}:\n{error}") from None
