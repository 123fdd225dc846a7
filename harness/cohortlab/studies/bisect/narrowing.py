"""Moving an environment on which some work passes and one on which it fails towards each other."""

from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence

from cohortlab.environments.layers import BuildError
from cohortlab.notices import say
from cohortlab.studies.bisect.mixes import Change, Mix, Mixes, Skipped
from cohortlab.text import count, some

Test = Callable[[Mix, str], Awaitable[bool | Skipped]]  # whether the work passes on a mix, which has this label
MOST_FAULTS = 4  # mixes that fail for another reason than a conflict, with no progress between them
CONFLICTS_BEFORE_A_CHECK = 6  # of whether anything resolves at all
NOTHING_NEW = Skipped("resolves to what was tried already", conflict=True)


class Stuck(Exception):
    """The search can go no further. The message says why."""


class Narrowing:
    """What lies between `good` and `bad` is always read from their locks, never from what was asked of a resolver."""

    def __init__(self, mixes: Mixes, test: Test, good: Mix, bad: Mix) -> None:
        self.good, self.bad = good, bad
        self.untried: list[str] = []  # releases in between
        self._mixes, self._test = mixes, test
        self._skipped: list[Skipped] = []  # since the last progress

    @property
    def changes(self) -> list[Change]:
        """Those that the suite asks for by name come first."""
        sides = self.good.locks, self.bad.locks
        return list(dict.fromkeys([*self._mixes.declared(*sides), *self._mixes.changes(*sides)]))

    async def run(self) -> None:
        """Until one change is left, or several that only resolve together. Raises Stuck otherwise."""
        await self._halve_changes()
        untried: dict[tuple[str, str], list[str]] = {}
        while leaders := [each for each in self.changes if each.before and each.after and each.package not in untried]:
            before = self.changes
            untried[leaders[0].package] = await self._halve_releases(leaders[0])
            if self.changes != before:
                await self._halve_changes()
        changes = self.changes
        self.untried = [
            f"{each.name} {version}" if len(changes) > 1 else version
            for each in changes
            for version in untried.get(each.package, ())
        ]
        if not changes:
            raise Stuck("The two sides differ in no package that can be moved by itself")
        if len(changes) > 1:
            await self._require_true_conflicts()

    async def _halve_changes(self) -> None:
        """Again while that helps, since npm takes along what a package needs."""
        while len(changes := self.changes) > 1:
            say(f"Halving {count(len(changes), 'difference')}")
            await self._halve(self.good, self.bad)
            if len(self.changes) >= len(changes):
                break
        if len(self.changes) > 1:
            await self._require_true_conflicts()

    async def _halve(self, first: Mix, last: Mix) -> None:
        async def with_changes(applied: frozenset[Change]) -> bool | None:
            label = f"{count(len(applied), 'change')} ({some(sorted(change.name for change in applied), 4)})"
            if not isinstance(result := await self._try(first, last, applied, None, label), Skipped):
                return result
            self._skipped.append(result)
            faults = sum(not each.conflict for each in self._skipped)
            if faults >= MOST_FAULTS or (not faults and len(self._skipped) == CONFLICTS_BEFORE_A_CHECK):
                await self._require_true_conflicts()
            return None

        sides = first.locks, last.locks
        await narrow(self._mixes.changes(*sides), with_changes, self._mixes.declared(*sides))

    async def _halve_releases(self, leader: Change) -> list[str]:
        """Returns those that could not be tried. Among several changes, its last release may need only some."""
        first, last = self.good, self.bad
        try:
            between = await self._mixes.releases(first.locks, last.locks, leader)
        except BuildError as error:
            raise Stuck(f"The releases of {leader.name} could not be listed:\n{error}") from None

        async def with_release(version: str) -> bool | None:
            result = await self._try(first, last, (), leader._replace(after=version), f"{leader.name} {version}")
            if isinstance(result, Skipped) and version == leader.after:
                self._skipped.append(result)
            return None if isinstance(result, Skipped) else result

        if len(self.changes) > 1 and await with_release(str(leader.after)):
            return []
        if between:
            say(f"Halving {count(len(between) + 1, 'release')} of {leader.name}")
        return list(await first_failing([str(leader.before), *between, str(leader.after)], with_release))[1:-1]

    async def _try(
        self, first: Mix, last: Mix, applied: Collection[Change], release: Change | None, label: str
    ) -> bool | Skipped:
        locks = await self._mixes.locks(first.locks, last.locks, applied, release)
        if isinstance(locks, Skipped):
            mix: Mix | Skipped = locks
        elif all(self._mixes.changes(side.locks, locks) for side in (self.good, self.bad)):
            mix = await self._mixes.install(locks)
        else:
            mix = NOTHING_NEW
        result = mix if isinstance(mix, Skipped) else await self._test(mix, label)
        if isinstance(result, Skipped):
            say(f"  {label}: {result.problem}, so it is skipped")
        elif isinstance(mix, Mix):
            self.good, self.bad = (mix, self.bad) if result else (self.good, mix)
            self._skipped.clear()
        return result

    async def _require_true_conflicts(self) -> None:
        if broken := await self._mixes.unresolvable(self.good.locks, self.bad.locks):
            raise Stuck(f"Even with nothing mixed, one side {broken}")
        if fault := next((each for each in self._skipped if not each.conflict), None):
            raise Stuck(f"A mix that would tell them apart {fault}")


async def narrow[T](
    changes: Sequence[T], passes: Callable[[frozenset[T]], Awaitable[bool | None]], likely: Sequence[T] = ()
) -> tuple[frozenset[T], list[T]]:
    """The work passes with none of the changes and fails with all. `likely` ones are tried first.

    Returns changes that it still passes with, and those that break it on top of them: one, or a few that cannot be
    taken apart.
    """
    harmless, suspects = frozenset[T](), list(changes)
    while len(suspects) > 1:
        for part in _parts(suspects, likely):
            if (passed := await passes(harmless.union(part))) is not None:
                harmless = harmless.union(part) if passed else harmless
                suspects = [each for each in suspects if (each in part) != passed]
                break
        else:
            break
    return harmless, suspects


def _parts[T](suspects: Sequence[T], likely: Sequence[T]) -> Iterator[Sequence[T]]:
    """The ways to split, the most even first."""
    if 0 < len(first := [each for each in suspects if each in likely]) < len(suspects):
        yield first
    for cut in _from_the_middle(0, len(suspects)):
        yield suspects[:cut]
        yield suspects[cut:]
    for alone in suspects[1:-1]:
        yield [alone]
        yield [each for each in suspects if each != alone]


def _from_the_middle(low: int, high: int) -> list[int]:
    return sorted(range(low + 1, high), key=lambda index: abs(2 * index - low - high))


async def first_failing[T](releases: Sequence[T], passes: Callable[[T], Awaitable[bool | None]]) -> Sequence[T]:
    """The work passes on the first release and fails on the last.

    Returns one that passes, any after it that could not be tried, and the next, which fails.
    """
    good, bad = 0, len(releases) - 1
    while True:
        for index in _from_the_middle(good, bad):
            if (passed := await passes(releases[index])) is not None:
                good, bad = (index, bad) if passed else (good, index)
                break
        else:
            return releases[good : bad + 1]
