"""Locks that lie between two others, and a package's releases, for Python and for npm."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from cohortlab.environments.builds import Build
from cohortlab.environments.layers import BuildError, Shell
from cohortlab.environments.locks import npm_manifest
from cohortlab.files import File, Tree
from cohortlab.lab.origins import split_npm_spec, split_requirement

UV = ("/opt/cohortlab/tools/bin/uv", "pip", "compile", "--python", "/opt/toolchain/bin/python", "--quiet")
PLAIN = ("--no-header", "--no-annotate")
NPM = ("npm", "install", "--package-lock-only", "--ignore-scripts", "--omit-lockfile-registry-resolved", "--no-audit")

Builds = Mapping[str, Build]  # those of a mix: its packages that no index has


@dataclass(frozen=True)
class Release:
    """One package at a version of its own, with others allowed to move if it needs them to."""

    name: str
    version: str


class Ecosystem(Protocol):
    """Made from the two runs' locks."""

    declared: set[str]  # the packages that the suite asks for by name
    changes: dict[str, tuple[str | None, str | None]]  # the versions of each package that differs

    def inputs(self, moved: Collection[str], release: Release | None, builds: Builds) -> Tree:
        """What `resolve` needs for the first lock with `moved` packages as they are in the second."""

    async def resolve(self, shell: Shell, builds: Builds) -> Tree | None:
        """The lock, or None if those versions do not go together."""

    async def between(self, shell: Shell, name: str, first: str, last: str) -> list[str]:
        """The releases that lie strictly between two, in order from `first`."""


def _texts(files: Mapping[str, str]) -> Tree:
    return {name: File(text.encode()) for name, text in files.items()}


async def _unless(shell: Shell, argv: Sequence[str], conflict: str) -> str | None:
    """A conflict is an answer. Any other failure, such as the network's, is an error."""
    try:
        return await shell(argv)
    except BuildError as error:
        if re.search(conflict, str(error)):
            return None
        raise


class Python:
    def __init__(self, specs: Sequence[str], before: Mapping[str, str], after: Mapping[str, str]) -> None:
        """`before` and `after` are what was installed: a lock also lists packages of other platforms."""
        self._extras = dict(map(split_requirement, specs))
        self._before, self._after = before, after
        self.declared = set(self._extras)
        names = sorted({*before, *after})
        self.changes = {n: (before.get(n), after.get(n)) for n in names if before.get(n) != after.get(n)}

    def inputs(self, moved: Collection[str], release: Release | None, builds: Builds) -> Tree:
        chosen = {**self._before, **{name: self._after.get(name, "") for name in moved}}
        pins = {name: version for name, version in chosen.items() if version}
        exact = {release.name: release.version} if release else pins
        asked = {n: f"=={version}" for n, version in exact.items()}
        asked |= {n: f" @ file://{build.location}" for n, build in builds.items()}
        wanted = [f"{n}{self._extras.get(n, '')}{asked.get(n, '')}" for n in {**pins, **exact}]
        preferred = [f"{name}=={version}" for name, version in {**self._after, **self._before, **pins}.items()]
        return _texts({"requirements.in": "\n".join(wanted), "requirements.txt": "\n".join(preferred)})

    async def resolve(self, shell: Shell, builds: Builds) -> Tree | None:
        # uv keeps the versions that are in its output file, where it can.
        argv = [*UV, *PLAIN, "requirements.in", "--generate-hashes", "--output-file", "requirements.txt"]
        argv += [f"--no-emit-package={name}" for name in builds]
        if await _unless(shell, argv, "No solution found|unsatisfiable") is None:
            return None
        return _texts({"requirements.txt": await shell(["cat", "requirements.txt"])})

    async def between(self, shell: Shell, name: str, first: str, last: str) -> list[str]:
        rising = await self._downwards(shell, name, first, last)
        return rising[::-1] or await self._downwards(shell, name, last, first)

    async def _downwards(self, shell: Shell, name: str, low: str, high: str) -> list[str]:
        """uv lists no releases, but it names the newest in a range, leaving out those that could not be installed."""
        argv = ["sh", "-c", 'echo "$0" | "$@"', f"{name}>{low},<{high}", *UV, *PLAIN, "--no-deps", "-"]
        found = []
        while newest := await _unless(shell, argv, "No solution found|unsatisfiable"):
            found.append(newest.strip().partition("==")[2])
            argv[3] = f"{name}>{low},<{found[-1]}"
        return found


class Npm:
    """A change is a package at the top of node_modules, together with the copies that are nested in it."""

    def __init__(self, specs: Sequence[str], before: Tree, after: Tree) -> None:
        self.declared = {split_npm_spec(spec)[0] for spec in specs}
        self._before, self._after = _subtrees(before), _subtrees(after)
        self.changes: dict[str, tuple[str | None, str | None]] = {}
        for name in sorted({*self._before, *self._after}):
            old, new = (
                {path: _version(entry) for path, entry in side.get(name, {}).items()}
                for side in (self._before, self._after)
            )
            if old != new:
                self.changes[name] = (old.get(f"node_modules/{name}"), new.get(f"node_modules/{name}"))

    def inputs(self, moved: Collection[str], release: Release | None, builds: Builds) -> Tree:
        """Each package is asked for at its exact version. npm nests another copy wherever that one will not do."""
        subtrees = {**self._before, **{name: self._after.get(name, {}) for name in moved}}
        entries = {path: entry for subtree in subtrees.values() for path, entry in subtree.items()}
        wanted = {}
        for name in subtrees:
            if (top := entries.get(f"node_modules/{name}")) and not top.get("optional"):  # those suit one platform
                version = release.version if release and release.name == name else top["version"]
                wanted[name] = f"npm:{top['name']}@{version}" if top.get("name", name) != name else version
        manifest = {"name": "cohort", "private": True, "dependencies": wanted}
        lock = {"name": "cohort", "lockfileVersion": 3, "packages": {"": manifest, **entries}}
        return _texts({"package.json": npm_manifest(manifest, builds), "package-lock.json": json.dumps(lock)})

    async def resolve(self, shell: Shell, builds: Builds) -> Tree | None:
        if await _unless(shell, NPM, "ERESOLVE|ETARGET|EBADPLATFORM") is None:
            return None
        return _texts({name: await shell(["cat", name]) for name in ("package.json", "package-lock.json")})

    async def between(self, shell: Shell, name: str, first: str, last: str) -> list[str]:
        real = self._after[name][f"node_modules/{name}"].get("name", name)
        listed = json.loads(await shell(["npm", "view", "--json", "--", real, "versions"]))
        releases = [version for version in listed if re.fullmatch(r"\d+\.\d+\.\d+", version)]
        ordered = sorted({*releases, first, last}, key=_semver)
        start, end = ordered.index(first), ordered.index(last)
        return ordered[start + 1 : end] if start < end else ordered[end + 1 : start][::-1]


def _version(entry: Mapping[str, Any]) -> str | None:
    build = re.match(r"file:.*sources/(\w+)/", entry.get("resolved", ""))
    return f"{entry.get('version')}+sha.{build[1]}" if build else entry.get("version")


def _semver(version: str) -> tuple[list[int], bool, str]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]], "-" not in version, version


def _subtrees(lock: Tree) -> dict[str, dict[str, Any]]:
    """A lock's entries, by the top-level package that they are in."""
    found: dict[str, dict[str, Any]] = {}
    for path, entry in (json.loads(lock["package-lock.json"].data)["packages"] if lock else {}).items():
        if path.startswith("node_modules/"):
            found.setdefault(path.removeprefix("node_modules/").partition("/node_modules/")[0], {})[path] = entry
    return found
