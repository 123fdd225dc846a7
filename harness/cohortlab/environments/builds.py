"""A package that was built from its own source, known by what is in it.

A lock that has such builds carries them under sources/, so a run's kept locks are enough to install them again.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from cohortlab.environments.layers import INPUTS
from cohortlab.files import File, Tree

INDEX = "sources/index.json"


@dataclass(frozen=True)
class Build:
    path: str  # beside the lock's files
    hash: str
    commit: str | None
    data: bytes

    @property
    def location(self) -> str:
        """Where it is in a build's container."""
        return f"{INPUTS}/{self.path}"

    def version(self, declared: str) -> str:
        """Two builds of one version are told apart by their content."""
        return f"{declared}{'.' if '+' in declared else '+'}sha.{self.hash}"


def builds_in(files: Tree) -> dict[str, Build]:
    index = json.loads(files[INDEX].data) if INDEX in files else {}
    return {name: Build(**entry, data=files[entry["path"]].data) for name, entry in index.items()}


def archives(builds: Mapping[str, Build]) -> dict[str, File]:
    return {build.path: File(build.data) for build in builds.values()}


def as_files(builds: Mapping[str, Build]) -> dict[str, File]:
    index = {name: {"path": each.path, "hash": each.hash, "commit": each.commit} for name, each in builds.items()}
    return {**archives(builds), INDEX: File(json.dumps(index, indent=2, sort_keys=True).encode())}
