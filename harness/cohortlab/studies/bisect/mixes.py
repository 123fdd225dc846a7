"""One suite's environments: each run's own, and the mixes between them."""

import asyncio
import contextlib
import dataclasses
import uuid
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from cohortlab.analysis.factors import arrow, environment_of, versions_in
from cohortlab.environments.builder import Builder, Image
from cohortlab.environments.builds import as_files, builds_in
from cohortlab.environments.ecosystems import Differences, LockPair, Release, ecosystem
from cohortlab.environments.layers import BuildError, Conflict, workshop
from cohortlab.environments.recipes import workshop_layer
from cohortlab.errors import LabError
from cohortlab.files import Tree, digest
from cohortlab.lab.cohorts import Cohort
from cohortlab.lab.suites import Suite
from cohortlab.results.records import LOCKED_ECOSYSTEMS, Environment, TrialRecord
from cohortlab.results.run_folder import RunFolder
from cohortlab.sandbox.engine import ENGINE_ERRORS, Engine

Locks = Mapping[str, Tree]  # by kind


class Change(NamedTuple):
    kind: str  # that of its lock
    name: str
    before: str | None = None
    after: str | None = None

    def __str__(self) -> str:
        return self.name if self.kind == "interpreters" else arrow(self.name, self.before, self.after)

    @property
    def package(self) -> tuple[str, str]:
        return self.kind, self.name


INTERPRETERS = Change("interpreters", "the interpreters and their libraries")


@dataclass(frozen=True, eq=False)
class Mix:
    locks: Locks
    image: Image


@dataclass(frozen=True)
class Skipped:
    """Why a mix tells nothing about the work."""

    problem: str  # as in "it does not resolve"
    message: str = ""  # the resolver's, the installer's or the grader's own
    conflict: bool = False  # its versions exclude each other, as far as the resolver can tell

    def __str__(self) -> str:
        return f"{self.problem}:\n{self.message}" if self.message else self.problem


class Mixes:
    """Call `build_end` for both runs first, and `discard` last."""

    def __init__(self, engine: Engine, suite: Suite, before: RunFolder) -> None:
        self._engine, self._suite = engine, suite
        self._cohort = Cohort(before.root / "cohorts" / str(before.record.cohort))
        if not self._cohort.file.is_file():
            raise LabError(f"The run {before.name} was on the cohort {self._cohort.name}, which is gone. Restore it.")
        builder = Builder(self._cohort)
        self._locks = {"interpreters": builder.locks_for([])[0], **builder.suite_locks(suite)}
        self._asked = {
            kind: [each for each in lock.requirements if each not in lock.ecosystem.tools]
            for kind, lock in builder.suite_locks(suite).items()
        }
        self._installed: dict[str, dict[str, str]] = {}  # from each of the runs' locks, by its hash
        self._resolved: dict[str, Tree | Skipped] = {}
        self._mixes: dict[str, Mix | Skipped] = {}
        earlier = engine.api.images()
        self._earlier = {image["Id"] for image in earlier}
        self._tags_to_keep = {tag for image in earlier for tag in image["RepoTags"] or ()}
        self._built: list[Image] = []
        self._stamp = uuid.uuid4().hex

    async def build_end(self, run: RunFolder, trial: TrialRecord) -> Mix:
        """The locks that a trial had, under today's setup script and Dockerfile."""
        builder, pins = Builder(self._cohort), trial.pins
        locks = {kind: builder.pinned_lock(lock, pins)[0].kept_in(run.locks) for kind, lock in self._locks.items()}
        image = await self._build(locks) if locks["interpreters"] else None
        recorded = environment_of(run.record, trial)
        if not (image and recorded and (run.kept_locks.is_dir() or _fits(image, recorded))):
            raise LabError(
                f"The environment of {run.name} cannot be built again from the locks in {run.locks}. Bisect on "
                f"the machine that ran it, or copy results/{run.name}/inputs from there."
            )
        self._tags_to_keep |= set(self._engine.tags_under(image.id))
        for kind in self._asked:
            installed = versions_in(image.environment, [kind])
            self._installed[digest(locks[kind])] = {name: version for (_, name), version in installed.items()}
        self._mixes[digest(locks)] = end = Mix(locks, image)
        return end

    def changes(self, first: Locks, last: Locks) -> list[Change]:
        differences = self._differences(first, last).items()
        return [
            *([INTERPRETERS] if first["interpreters"] != last["interpreters"] else []),
            *(Change(kind, name, *versions) for kind, each in differences for name, versions in each.items()),
        ]

    def declared(self, first: Locks, last: Locks) -> list[Change]:
        """The changes in the packages that the suite asks for by name."""
        names = {(kind, ecosystem(kind).name_in(each)) for kind, asked in self._asked.items() for each in asked}
        return [change for change in self.changes(first, last) if change.package in names]

    async def locks(
        self, first: Locks, last: Locks, applied: Collection[Change], release: Change | None = None
    ) -> Locks | Skipped:
        """The first locks with these changes. `release` is a change to a version of its own.

        Where the resolver has to take other packages along, they get their versions in the last locks if they can.
        """
        changes = self.changes(first, last)
        applied = {*applied, *([release] if release in changes else [])}
        if isinstance(locks := await self._mix(first, last, applied, release), Skipped):
            return locks
        strayed = {change.package for change in self.changes(first, locks) if change not in (*changes, release)}
        along = {change for change in changes if change.package in strayed} - applied
        while along and not isinstance(closer := await self._mix(first, last, applied | along, release), Skipped):
            if (suiting := along.intersection(self.changes(first, closer))) == along:
                return closer
            along = suiting
        return locks

    async def unresolvable(self, first: Locks, last: Locks) -> Skipped | None:
        """Only if both sides resolve as they are does a mix that does not show that its versions exclude each other."""
        for kind, differences in self._differences(first, last).items():
            for side, moved in ((first, ()), (last, differences)) if differences else ():
                start = {**first, "interpreters": side["interpreters"]}
                if isinstance(lock := await self._resolve(kind, start, last, moved, None), Skipped):
                    return dataclasses.replace(lock, conflict=False)
        return None

    async def releases(self, first: Locks, last: Locks, change: Change) -> list[str]:
        """Those between its two versions. Raises BuildError if the index does not say."""
        kind, name = change.package
        async with workshop(self._engine, workshop_layer(first["interpreters"], kind), {}) as shop:
            return await ecosystem(kind).releases_between(shop, self._pair(kind, first, last), name)

    async def install(self, locks: Locks, stamp: str = "") -> Mix | Skipped:
        if (key := digest(locks) + stamp) not in self._mixes:
            try:
                self._mixes[key] = Mix(locks, await self._build(locks, stamp))
            except BuildError as error:
                self._mixes[key] = Skipped("does not install", str(error))
        return self._mixes[key]

    async def afresh(self, mix: Mix) -> Mix | Skipped:
        """With the setup script and Dockerfile run now. An older image holds what they fetched at the time."""
        is_old = self._suite.steps and mix.image.id in self._earlier
        return await self.install(mix.locks, self._stamp) if is_old else mix

    async def discard(self) -> None:
        """Remove the layers that were built for mixes alone: each is as large as the suite's packages."""
        with contextlib.suppress(TimeoutError, *ENGINE_ERRORS):  # the last grade's containers may still hold theirs
            await asyncio.to_thread(self._engine.remove_containers, self._engine.owner)
        for image in self._built:
            with contextlib.suppress(*ENGINE_ERRORS):  # it is gone already, or someone else has come to use it
                for tag in self._engine.tags_under(image.id):
                    if tag not in self._tags_to_keep:
                        await asyncio.to_thread(self._engine.api.remove_image, tag)

    async def _mix(
        self, first: Locks, last: Locks, applied: Collection[Change], release: Change | None
    ) -> Locks | Skipped:
        locks = {**first, "interpreters": (last if INTERPRETERS in applied else first)["interpreters"]}
        for kind, differences in self._differences(first, last).items():
            moved = {change.name for change in applied if change.kind == kind}
            own = (release.name, str(release.after)) if release and release.kind == kind else None
            if moved and not own and len(moved) == len(differences):
                locks[kind] = last[kind]
            elif moved or own:
                if isinstance(lock := await self._resolve(kind, locks, last, moved, own), Skipped):
                    return lock
                locks[kind] = lock
        return locks

    async def _resolve(
        self, kind: str, first: Locks, last: Locks, moved: Collection[str], release: Release | None
    ) -> Tree | Skipped:
        """With the last locks' builds for the packages that have moved, and the first's for the rest."""
        sides = enumerate(builds_in(side[kind]) for side in (first, last))
        builds = {name: build for second, own in sides for name, build in own.items() if (name in moved) == second}
        base = first["interpreters"]
        if (key := digest(first[kind], last[kind], sorted(moved), release, base)) not in self._resolved:
            try:
                async with workshop(self._engine, workshop_layer(base, kind), as_files(builds)) as shop:
                    await ecosystem(kind).mix(shop, self._pair(kind, first, last), moved, release, builds)
                    self._resolved[key] = await shop.read(*ecosystem(kind).lock_files) | as_files(builds)
            except BuildError as error:
                self._resolved[key] = Skipped("does not resolve", str(error), isinstance(error, Conflict))
        return self._resolved[key]

    def _pair(self, kind: str, first: Locks, last: Locks) -> LockPair:
        installed = [self._installed.get(digest(side[kind]), {}) for side in (first, last)]
        return LockPair(self._asked[kind], first[kind], last[kind], installed)

    def _differences(self, first: Locks, last: Locks) -> dict[str, Differences]:
        """What an image gets from its setup script or Dockerfile is in no lock."""
        return {kind: ecosystem(kind).differences(self._pair(kind, first, last)) for kind in self._asked}

    async def _build(self, locks: Locks, stamp: str = "") -> Image:
        builder = Builder(self._cohort, stamp)
        builder.resolved |= {lock: locks[kind] for kind, lock in self._locks.items()}
        self._built.append(image := await builder.image(self._engine, self._suite))
        return image


def _fits(image: Image, recorded: Environment) -> bool:
    """A trial's own image also held its agent's CLI, so it may have had more."""
    return all(each in recorded.packages for each in image.environment.packages if each.ecosystem in LOCKED_ECOSYSTEMS)
