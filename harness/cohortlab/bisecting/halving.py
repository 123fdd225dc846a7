"""The two searches. A test says whether the work passes, or None where that cannot be tried."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")


async def narrow(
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


def _parts(suspects: Sequence[T], likely: Sequence[T]) -> Iterator[Sequence[T]]:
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


async def first_failing(releases: Sequence[T], passes: Callable[[T], Awaitable[bool | None]]) -> Sequence[T]:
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
