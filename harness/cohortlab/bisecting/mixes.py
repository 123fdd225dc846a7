"""One suite's environments: each run's own, and the mixes between them."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Collection, Mapping
from typing import NamedTuple

from cohortlab.analysis.factors import arrow, environment_of, versions_in
from cohortlab.bisecting.ecosystems import Ecosystem, Npm, Python, Release
from cohortlab.environments import recipes
from cohortlab.environments.builder import Builder, Image
from cohortlab.environments.builds import Build, as_files, builds_in
from cohortlab.environments.layers import BuildError, Shell, workshop
from cohortlab.errors import LabError
from cohortlab.files import Tree
from cohortlab.history.comparison import StoredRun
from cohortlab.history.records import LOCKED_ECOSYSTEMS, TrialRecord
from cohortlab.lab.cohorts import Cohort
from cohortlab.lab.suites import Suite
from cohortlab.notices import say
from cohortlab.running.identity import pins_of
from cohortlab.sandbox.engine import ENGINE_ERRORS, Engine


class Change(NamedTuple):
    kind: str  # that of its lock
    name: str
    before: str | None = None
    after: str | None = None

    def __str__(self) -> str:
        if self.kind == "interpreters":
            return self.name
        nested = self.before == self.after
        return f"the packages nested in {self.name}" if nested else arrow(self.name, self.before, self.after)


INTERPRETERS = Change("interpreters", "the interpreters and their libraries")


class Mixes:
    """Call `build_ends` first, and `discard` last."""

    def __init__(self, engine: Engine, suite: Suite, before: StoredRun, after: StoredRun) -> None:
        self._engine, self._suite, self._runs = engine, suite, (before, after)
        self._cohort = Cohort(before.root / "cohorts" / str(before.record.cohort))
        if not self._cohort.file.is_file():
            raise LabError(f"The run {before.name} was on the cohort {self._cohort.name}, which is gone. Restore it.")
        builder = Builder(self._cohort)
        self._locks = {"interpreters": builder.locks_for([])[0], **builder.suite_locks(suite)}
        self._ends: list[dict[str, Tree]] = []
        self._ecosystems: dict[str, Ecosystem] = {}
        self._images: dict[object, Image | None] = {}
        self._tags_to_keep = {tag for image in engine.api.images() for tag in image["RepoTags"] or ()}
        self.changes: list[Change] = []

    async def build_ends(self, old: TrialRecord, new: TrialRecord) -> tuple[Image, Image]:
        """Each run's environment, checked against what one of its trials recorded."""
        images = []
        for run, trial in zip(self._runs, (old, new), strict=True):
            builder, pins = Builder(self._cohort), pins_of(trial)
            locks = {kind: builder.pinned_lock(lock, pins)[0].kept_in(run.locks) for kind, lock in self._locks.items()}
            self._ends.append(locks)
            image = await self._build(locks) if locks["interpreters"] else None
            recorded = environment_of(run.record, trial)
            if not (image and recorded and _fits(image, recorded.packages)):
                raise LabError(
                    f"The environment of {run.name} cannot be built again from the locks in {run.locks}. Bisect on "
                    f"the machine that ran it, or copy results/{run.name}/inputs from there."
                )
            images.append(image)
            self._tags_to_keep |= set(self._tags(image))
        asked = {kind: [each for each in lock.requirements if each != "pip"] for kind, lock in self._locks.items()}
        installed = [{key[1]: v for key, v in versions_in(each.environment, ["python"]).items()} for each in images]
        self._ecosystems = {
            "python": Python(asked.get("python", []), *installed),
            "npm": Npm(asked.get("npm", []), *(locks.get("npm", {}) for locks in self._ends)),
        }
        self.changes = [
            *([INTERPRETERS] if self._ends[0]["interpreters"] != self._ends[1]["interpreters"] else []),
            *(Change(kind, n, *v) for kind, each in self._ecosystems.items() for n, v in each.changes.items()),
        ]
        self._images |= {(frozenset(), None): images[0], (frozenset(self.changes), None): images[1]}
        return images[0], images[1]

    def is_declared(self, change: Change) -> bool:
        return change != INTERPRETERS and change.name in self._ecosystems[change.kind].declared

    async def image(self, applied: frozenset[Change], release: Change | None = None) -> Image | None:
        """The first environment with these changes; None if that does not resolve or install.

        `release` is a change to a version of its own, which may take other packages along.
        """
        if (applied, release) not in self._images:
            self._images[applied, release] = await self._mix(applied, release)
        return self._images[applied, release]

    async def releases(self, applied: Collection[Change], change: Change) -> list[str]:
        assert change.before and change.after
        if any(change.name in builds_in(end.get(change.kind, {})) for end in self._ends):
            return [change.before, change.after]  # no index lists builds
        async with self._workshop(applied, {}) as shell:
            between = await self._ecosystems[change.kind].between(shell, change.name, change.before, change.after)
        return [change.before, *between, change.after]

    async def discard(self) -> None:
        """Remove the layers that were built for mixes alone: each is as large as the suite's packages."""
        for image in filter(None, self._images.values()):
            with contextlib.suppress(*ENGINE_ERRORS):  # it is gone already, or someone else has come to use it
                for tag in self._tags(image):
                    if tag not in self._tags_to_keep:
                        await asyncio.to_thread(self._engine.api.remove_image, tag)

    def _tags(self, image: Image) -> list[str]:
        layers = self._engine.api.history(image.id)  # type: ignore[no-untyped-call]
        return [tag for layer in layers for tag in layer["Tags"] or ()]

    async def _mix(self, applied: frozenset[Change], release: Change | None) -> Image | None:
        locks = {**self._ends[0], "interpreters": self._interpreters(applied)}
        for kind, ecosystem in self._ecosystems.items():
            moved = [change.name for change in applied if change.kind == kind]
            own = Release(release.name, str(release.after)) if release and release.kind == kind else None
            if len(moved) == len(ecosystem.changes) and moved and not own:
                locks[kind] = self._ends[1][kind]
            elif moved or own:
                builds = self._builds(kind, moved)
                inputs = {**ecosystem.inputs(moved, own, builds), **as_files(builds)}
                async with self._workshop(applied, inputs) as shell:
                    if (lock := await ecosystem.resolve(shell, builds)) is None:
                        return None
                locks[kind] = {**lock, **as_files(builds)}
        try:
            return await self._build(locks)
        except BuildError as error:
            say(f"  That mix does not install: {str(error).splitlines()[-1]}")
            return None

    def _builds(self, kind: str, moved: Collection[str]) -> dict[str, Build]:
        """Those of the second run for the packages that have moved, and those of the first for the rest."""
        ends = enumerate(builds_in(end[kind]) for end in self._ends)
        return {name: build for second, builds in ends for name, build in builds.items() if (name in moved) == second}

    def _interpreters(self, applied: Collection[Change]) -> Tree:
        return self._ends[INTERPRETERS in applied]["interpreters"]

    @contextlib.asynccontextmanager
    async def _workshop(self, applied: Collection[Change], files: Tree) -> AsyncIterator[Shell]:
        async with workshop(self._engine, recipes.interpreters_layer(self._interpreters(applied)), files) as (_, shell):
            yield shell

    async def _build(self, locks: Mapping[str, Tree]) -> Image:
        builder = Builder(self._cohort)
        builder.resolved |= {lock: locks[kind] for kind, lock in self._locks.items()}
        return await builder.image(self._engine, self._suite)


def _fits(image: Image, recorded: Collection[object]) -> bool:
    """A trial's own image also held its agent's CLI, so it may have had more."""
    return all(each in recorded for each in image.environment.packages if each.ecosystem in LOCKED_ECOSYSTEMS)
