"""What the search needs to know of two locks, whether they are Python's or npm's."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from cohortlab.environments.builds import Build
from cohortlab.environments.layers import BuildError, Shell
from cohortlab.files import File, Tree

Builds = Mapping[str, Build]  # those of a mix: its packages that no index has


class Conflict(BuildError):
    """The resolver found that some versions do not go together. The message is its own."""


@dataclass(frozen=True)
class Release:
    """One package at a version of its own, with others allowed to move if it needs them to."""

    name: str
    version: str


class Ecosystem(Protocol):
    """Made from two locks. What an image gets from its setup script or Dockerfile is in neither."""

    declared: set[str]  # the packages that the suite asks for by name
    changes: dict[str, tuple[str | None, str | None]]  # the versions of each package that differs and can be moved

    def inputs(self, moved: Collection[str], release: Release | None, builds: Builds) -> Tree:
        """What `resolve` needs for the first lock with `moved` packages as they are in the second."""

    async def resolve(self, shell: Shell, builds: Builds) -> Tree:
        """The lock. Raises Conflict, or BuildError for any other failure, such as the network's."""

    async def between(self, shell: Shell, name: str) -> list[str]:
        """The releases that lie strictly between a package's two, in order. No index lists builds or addresses."""


def texts(files: Mapping[str, str]) -> Tree:
    return {name: File(text.encode()) for name, text in files.items()}


async def run_resolver(shell: Shell, argv: Sequence[str], conflict: str) -> str:
    try:
        return await shell(argv)
    except BuildError as error:
        if re.search(conflict, str(error)):
            raise Conflict(str(error)) from None
        raise
