"""npm locks that lie between two others, and a package's releases.

A package is named by its place in node_modules: `sdk > codec` is the copy of codec that is nested in sdk.
"""

import json
import re
from collections.abc import Collection, Mapping
from typing import Any

from cohortlab.bisecting.ecosystems import Builds, Conflict, Release, run_resolver, texts
from cohortlab.environments.layers import Shell
from cohortlab.environments.locks import FILES, NPM_LOCK
from cohortlab.files import Tree

INSIDE = " > "
Entry = Mapping[str, Any]


class Lock:
    def __init__(self, files: Tree) -> None:
        manifest, lock = (json.loads(files[name].data if files else "{}") for name in FILES["npm"])
        self.dependencies: dict[str, str] = manifest.get("dependencies", {})
        self.overrides: dict[str, str] = manifest.get("overrides", {})
        self.entries: dict[str, Entry] = {
            path.removeprefix("node_modules/").replace("/node_modules/", INSIDE): entry
            for path, entry in lock.get("packages", {}).items()
            if path.startswith("node_modules/")
        }

    def used_at(self, place: str) -> Entry | None:
        """One lock may nest a copy where the other shares one from further up."""
        parent, _, name = place.rpartition(INSIDE)
        fields = self.entries.get(parent, {})
        needs = any(name in fields.get(key, ()) for key in ("dependencies", "optionalDependencies", "peerDependencies"))
        return _nearest(self.entries, place) if needs else self.entries.get(place)


class Npm:
    def __init__(self, before: Tree, after: Tree) -> None:
        """A package that comes or goes without the suite's asking does so with whichever needs it."""
        self._before, self._after = Lock(before), Lock(after)
        self.declared = {*self._before.dependencies, *self._after.dependencies}
        self._places = sorted({*self._before.entries, *self._after.entries})  # each after its parent
        self.changes: dict[str, tuple[str | None, str | None]] = {}
        for place in self._places:
            old, new = self._before.used_at(place), self._after.used_at(place)
            movable = place in self.declared or (old and new and not _follows(old) and not _follows(new))
            if movable and _version(old) != _version(new):
                self.changes[place] = _version(old), _version(new)

    def inputs(self, moved: Collection[str], release: Release | None, builds: Builds) -> Tree:
        """npm keeps each entry that suits the packages which need it, replaces the others, and drops the unneeded."""
        leader = release.name if release else None
        between = release if release and release.version != self.changes[release.name][1] else None
        entries: dict[str, Entry] = {}
        for place in self._places:
            parent = place.rpartition(INSIDE)[0]
            if (parent and parent not in entries) or (between and place == leader):
                continue
            entry = self._side(place, moved).used_at(place)
            if place not in self.changes:
                entry = self._follower(place, moved)
            if entry and _version(entry) != _version(_nearest(entries, place)):
                entries[place] = entry
        manifest = self._manifest(moved, release)
        paths = {f"node_modules/{place.replace(INSIDE, '/node_modules/')}": entry for place, entry in entries.items()}
        lock = {"name": "cohort", "lockfileVersion": 3, "packages": {"": manifest, **paths}}
        files = {"package.json": manifest, "package-lock.json": lock}
        if between and leader not in self.declared:
            files["forcing.json"] = self._forcing(manifest, between)
        return texts({name: json.dumps(content, indent=2) for name, content in files.items()})

    async def resolve(self, shell: Shell, builds: Builds) -> Tree:
        """A release that is forced into the lock then stays only if it suits the packages which need it."""
        force = 'mv package.json own.json && mv forcing.json package.json && "$@" && mv own.json package.json'
        script = f'if [ -f forcing.json ]; then {force} || exit; fi; "$@"'
        await run_resolver(shell, ["sh", "-c", script, "sh", *NPM_LOCK], "ERESOLVE")
        # npm may leave a nested copy that does not suit its parent, and will even install it.
        listing = await shell(["sh", "-c", "npm ls --all --package-lock-only 2>&1 >/dev/null || true"])
        if unsuited := re.findall(r"invalid: \S+@\d\S* \S+/node_modules/\S+/node_modules/\S+", listing):
            raise Conflict("\n".join(unsuited))
        return texts({name: await shell(["cat", name]) for name in FILES["npm"]})

    async def between(self, shell: Shell, name: str) -> list[str]:
        old, new = (side.used_at(name) or {} for side in (self._before, self._after))
        if "resolved" in old or "resolved" in new:
            return []
        real = new.get("name", name.rpartition(INSIDE)[2])
        listed = json.loads(await shell(["npm", "view", "--json", "--", real, "versions"]))
        releases = [version for version in listed if re.fullmatch(r"\d+\.\d+\.\d+", version)]
        ordered = sorted({*releases, old["version"], new["version"]}, key=_semver)
        start, end = ordered.index(old["version"]), ordered.index(new["version"])
        return ordered[start + 1 : end] if start < end else ordered[end + 1 : start][::-1]

    def _side(self, place: str, moved: Collection[str]) -> Lock:
        return self._after if place in moved else self._before

    def _follower(self, place: str, moved: Collection[str]) -> Entry | None:
        """What is nested goes with its parent. At the top, what either lock has is offered."""
        if INSIDE not in place:
            return self._before.entries.get(place) or self._after.entries.get(place)
        names = place.split(INSIDE)
        within = any(INSIDE.join(names[:depth]) in moved for depth in range(1, len(names)))
        return (self._after if within else self._before).used_at(place)

    def _manifest(self, moved: Collection[str], release: Release | None) -> Entry:
        """The suite's own packages at exact versions, and each override as the package's side has it."""
        dependencies, overrides = {}, {}
        for name in sorted({*self.declared, *self._before.overrides, *self._after.overrides}):
            side = self._side(name, moved)
            entry = side.entries.get(name, {})
            version = release.version if release and release.name == name else None
            if name in side.dependencies:
                exact = _spec(name, entry, version or entry["version"])
                dependencies[name] = side.dependencies[name] if "resolved" in entry else exact
            if name in side.overrides:
                held = version if version and "resolved" not in entry else side.overrides[name]
                overrides[name] = dependencies.get(name, held)
        return {"name": "cohort", "private": True, "dependencies": dependencies, "overrides": overrides}

    def _forcing(self, manifest: Entry, release: Release) -> Entry:
        """A manifest that asks for a release of a package that only others depend on."""
        *parents, name = release.name.split(INSIDE)
        asked = {name: _spec(name, self._after.used_at(release.name) or {}, release.version)}
        if not parents:
            return {**manifest, "dependencies": manifest["dependencies"] | asked}
        own = {".": held} if (held := manifest["overrides"].get(parents[-1])) else {}
        return {**manifest, "overrides": manifest["overrides"] | {parents[-1]: own | asked}}


def _nearest(entries: Mapping[str, Entry], place: str) -> Entry | None:
    """The copy that Node would load there."""
    *parents, name = place.split(INSIDE)
    places = (INSIDE.join([*parents[:depth], name]) for depth in range(len(parents), -1, -1))
    return next((entries[each] for each in places if each in entries), None)


def _follows(entry: Entry) -> bool:
    """Whether it is part of another package: bundled in it, or its build for one platform, which may be missing."""
    for_one_platform = entry.get("optional") and (entry.get("cpu") or entry.get("os") or "version" not in entry)
    return bool(entry.get("inBundle") or for_one_platform)


def _spec(name: str, entry: Entry, version: str) -> str:
    return f"npm:{entry['name']}@{version}" if entry.get("name", name) != name else version


def _version(entry: Entry | None) -> str | None:
    """Locks give no address for what a registry has, so one that has an address is a build or comes from elsewhere."""
    if not entry:
        return None
    if build := re.match(r"file:.*sources/(\w+)/", entry.get("resolved", "")):
        return f"{entry.get('version')}+sha.{build[1]}"
    return str(entry.get("resolved") or entry.get("version"))


def _semver(version: str) -> tuple[list[int], bool, str]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]], "-" not in version, version
