"""The lock of a cohort's Python and Node, which gives every architecture the same two versions.

It has a part for each conda platform. A part that would have other versions is left out, and a machine that finds no
part for itself resolves one at the versions of the rest.
"""

import json
import re
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from cohortlab.environments.layers import Conflict, Workshop
from cohortlab.errors import LabError
from cohortlab.files import Tree, as_tree
from cohortlab.lab.cohorts import Cohort
from cohortlab.notices import say

FILE = "interpreters.json"
NAMES = {"linux-64": "x86_64", "linux-aarch64": "arm64"}
MIRROR = "If a mirror serves conda-forge here, add the missing builds to it."

Part = Mapping[str, str]  # the sha256 of each package, by its path in the channel
Parts = dict[str, Part]  # by platform
Solver = Callable[[str, Sequence[str]], Awaitable[Parts]]  # from a cutoff and specs


class Versions(NamedTuple):
    node: str
    python: str

    @classmethod
    def of(cls, part: Part) -> Versions:
        found = dict(path.partition("/")[2].rsplit("-", 2)[:2] for path in part)
        return cls(found["nodejs"], found["python"])

    def __str__(self) -> str:
        return f"Python {self.python} and Node {self.node}"


def numbers(version: str) -> list[int]:
    return [int(each) for each in re.findall(r"\d+", version)]


def platform_of(architecture: str) -> str:
    return "linux-64" if architecture == "x86_64" else f"linux-{architecture}"


def parts_in(lock: Tree, cohort: Cohort) -> Parts:
    try:
        _newest(parts := dict(json.loads(lock[FILE].data)))
    except LookupError, TypeError, ValueError:
        fix = f"Delete its locks/interpreters, and run `cohortlab lock {cohort.folder.name}`."
        raise LabError(f"The {FILE} of cohort {cohort.name} is damaged. {fix}") from None
    return parts


def as_lock(parts: Parts) -> Tree:
    return as_tree({FILE: json.dumps(parts, indent=2, sort_keys=True) + "\n"})


def solver_in(shop: Workshop) -> Solver:
    """It leaves out another platform that has no solution, and raises Conflict if this machine's has none."""

    async def solve(cutoff: str, specs: Sequence[str]) -> Parts:
        script = ["env", "PYTHONPATH=/opt/cohortlab/tools", "/usr/bin/python3", "interpreters.py", "lock"]
        return dict(json.loads(await shop.run(*script, cutoff, *specs, conflict="Cannot solve")))

    return solve


async def resolve(solve: Solver, cohort: Cohort, specs: Sequence[str], here: str) -> Parts:
    """The newest versions for this machine, unless its Node is a whole major release behind another's."""
    found = await solve(cohort.cutoff, specs)
    own = Versions.of(found[here])
    for other in NAMES.keys() - {here}:
        theirs = Versions.of(found[other]) if other in found else None
        if theirs and numbers(theirs.node)[0] > numbers(own.node)[0]:
            raise LabError(
                f"For cohort {cohort.name}, conda-forge offers Node {theirs.node} on {NAMES[other]} but only "
                f"{own.node} on {NAMES[here]}, which packages may find too old. {MIRROR} To use the older Node on "
                f'both, set `node = "{own.node}"` in {cohort.file}.'
            )
        if theirs != own and not cohort.floats:
            why = f"offers it {theirs}, not {own}" if theirs else f"lacks builds that {own} need there"
            say(
                f"  {NAMES[other]} is left out: conda-forge {why}.\n"
                f"  To add it at those versions, run `cohortlab lock {cohort.name}` on an {NAMES[other]} machine."
            )
    return _at(own, found)


def is_whole(parts: Parts, here: str) -> bool:
    return here in parts and parts == _at(_newest(parts), parts)


async def make_whole(solve: Solver, cohort: Cohort, parts: Parts, here: str) -> Parts:
    """The parts that have the newest versions stay as they are, and this machine gets one like them."""
    kept = _at(wanted := _newest(parts), parts)
    if here in kept:
        return kept
    specs = (f"python =={wanted.python}", f"nodejs =={wanted.node}")
    for cutoff in dict.fromkeys((cohort.cutoff, "")):  # one platform's build may come days after another's
        try:
            return kept | {here: (await solve(cutoff, specs))[here]}
        except Conflict as conflict:
            said = str(conflict)
    raise LabError(
        f"Cohort {cohort.name} has {wanted}, which conda-forge does not offer on {NAMES[here]}:\n{said}\n{MIRROR} "
        f"Otherwise, set `python` and `node` in {cohort.file} to versions that it offers, and run "
        f"`cohortlab lock {cohort.folder.name}`."
    )


def shortfalls(parts: Parts, here: str, cohort: Cohort) -> Iterator[str]:
    """A lock that an earlier release made can hold a part with older versions."""
    newest = _newest(parts)
    if here not in parts:
        yield (
            f"has no part for {NAMES[here]}, so {newest} are resolved for it here. To store that part, run "
            f"`cohortlab lock {cohort.folder.name}`."
        )
    elif (own := Versions.of(parts[here])) != newest:
        yield (
            f"gives {NAMES[here]} {own}, but the other architecture {newest}. To give both the same, run "
            f"`cohortlab lock {cohort.folder.name}`."
        )


def _newest(parts: Parts) -> Versions:
    return max(map(Versions.of, parts.values()), key=lambda versions: [*map(numbers, versions)])


def _at(versions: Versions, parts: Parts) -> Parts:
    return {platform: part for platform, part in parts.items() if Versions.of(part) == versions}
