"""Package ecosystems, one to a file. lab/packages.py lists them.

Each also has a folder under images/, named after its runtime, for what runs in containers: install.sh installs a lock,
RUNTIME_packages.py lists what is installed, package.sh packs a source folder, and download.sh fetches from an index.
`cohortlab new` takes its first eval from lab/stubs/NAME/.
"""

import functools
import pkgutil
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple, Protocol

from cohortlab.environments.builds import Build
from cohortlab.environments.layers import Layer, Workshop
from cohortlab.files import Tree
from cohortlab.lab.cohorts import Cohort

Builds = Mapping[str, Build]  # by name, the packages that no public index has
Release = tuple[str, str]  # a package's name, and a version
Differences = dict[str, tuple[str | None, str | None]]  # by name, a package's version on each side


class Request(NamedTuple):
    """What a lock is resolved from."""

    requirements: Sequence[str]
    cohort: Cohort
    builds: Builds  # each takes the place of any release of its package


class LockPair(NamedTuple):
    """Two locks of one suite, which `bisect` mixes."""

    requirements: Sequence[str]
    before: Tree
    after: Tree
    installed: Sequence[Mapping[str, str]]  # the versions that each gave on this platform, where that is known


class Ecosystem(Protocol):
    """All that the harness knows of one. A method that is given a workshop leaves the `lock_files` in it."""

    lock_files: tuple[str, ...]  # they hold versions and hashes, and name no registry
    tools: tuple[str, ...] = ()  # requirements that join every suite's own
    archive: str  # what a built package is called, as in "a wheel"
    endings: tuple[str, ...]  # of the archives that are installed as they are
    server_folder: str = ""  # where an MCP server's packages go, inside its own folder

    def is_requirement(self, text: str) -> bool: ...

    def name_in(self, requirement: str) -> str:
        """Its package's name, as locks spell it."""

    def exactly(self, name: str, version: str) -> str:
        """The requirement for one version, or for a channel such as `stable`."""

    def locked_names(self, lock: Tree) -> set[str]: ...

    async def resolve(self, shop: Workshop, request: Request, earlier: Tree) -> None:
        """As of the cohort's date, with its overrides. What an `earlier` lock holds stays, if it can."""

    async def move(self, shop: Workshop, request: Request, lock: Tree, versions: Mapping[str, str]) -> None:
        """The lock, which is in the workshop, with these packages at these versions, whatever the cohort's date."""

    def install(self, layer: Layer, lock: Tree) -> Layer:
        """The layers of a suite's lock that stay the same while its builds change."""

    def install_builds(self, layer: Layer, lock: Tree) -> Layer:
        """The rest, for a lock that has builds."""

    def project_name(self, text_of: Callable[[str], str]) -> str | None:
        """Of the package in a source folder, if it is of this ecosystem. A file that is absent has an empty text."""

    def contents(self, filename: str, data: bytes) -> tuple[str, str, Mapping[str, bytes]]:
        """An archive's package, the file name to keep it under, and the files that make it what it is."""

    def index_variables(self, url: str, user: str, password: str) -> dict[str, str]:
        """What its download.sh needs. Without a user, the password is a token."""

    def differences(self, pair: LockPair) -> Differences:
        """The packages that differ, and that can be moved by themselves."""

    async def mix(
        self, shop: Workshop, pair: LockPair, moved: Collection[str], release: Release | None, builds: Builds
    ) -> None:
        """The first lock, with `moved` packages as they are in the second. A `release` may take others along.

        Raises Conflict, or BuildError for any other failure, such as the network's.
        """

    async def releases_between(self, shop: Workshop, pair: LockPair, name: str) -> list[str]:
        """Those that lie strictly between a package's two, in order. No index lists builds or addresses."""


@functools.cache
def ecosystem(name: str) -> Ecosystem:
    """The class in the module of that name, which has the same name with a capital."""
    made: Ecosystem = pkgutil.resolve_name(f"{__name__}.{name}:{name.capitalize()}")()
    return made
