"""Python locks that lie between two others, and a package's releases."""

import contextlib
import re
from collections.abc import Collection, Mapping, Sequence

from cohortlab.bisecting.ecosystems import Builds, Conflict, Release, run_resolver, texts
from cohortlab.environments.builds import builds_in
from cohortlab.environments.layers import Shell
from cohortlab.files import Tree
from cohortlab.lab.origins import split_requirement

UV = ("/opt/cohortlab/tools/bin/uv", "pip", "compile", "--python", "/opt/toolchain/bin/python", "--quiet")
PLAIN = ("--no-header", "--no-annotate")
NO_SOLUTION = "No solution found|unsatisfiable"


def locked_versions(lock: Tree, installed: Mapping[str, str]) -> dict[str, str]:
    """Each package's version, or its address. A line with a marker may be another platform's: `installed` says."""
    text = lock["requirements.txt"].data.decode() if lock else ""
    versions = {}
    for name, version, address, marker in re.findall(r"(?m)^([\w.-]+)(?:==(\S+)| @ (\S+))( ;)?", text):
        if not marker or installed.get(name) == version or (address and name in installed):
            versions[name] = version or address
    return versions | {name: build.version(build.path.split("-")[1]) for name, build in builds_in(lock).items()}


class Python:
    def __init__(
        self, specs: Sequence[str], before: Mapping[str, str], after: Mapping[str, str], built: Collection[str]
    ) -> None:
        """A package that is new, and that the suite does not ask for, comes with whichever needs it."""
        self._extras = dict(map(split_requirement, specs))
        self._before, self._after, self._built = before, after, built
        self.declared = set(self._extras)
        names = sorted({*before, *self.declared})
        self.changes = {n: (before.get(n), after.get(n)) for n in names if before.get(n) != after.get(n)}

    def inputs(self, moved: Collection[str], release: Release | None, builds: Builds) -> Tree:
        chosen = {**self._before, **{name: self._after.get(name, "") for name in moved}}
        pins = {name: version for name, version in chosen.items() if version}
        exact = {release.name: release.version} if release else pins
        asked = {n: f"=={version}" for n, version in exact.items()}
        asked |= {n: f" @ {version}" for n, version in pins.items() if _is_address(version)}
        asked |= {n: f" @ file://{build.location}" for n, build in builds.items()}
        wanted = [f"{n}{self._extras.get(n, '')}{asked.get(n, '')}" for n in {**pins, **exact}]
        known = {**self._after, **self._before, **pins}
        preferred = [f"{name}=={version}" for name, version in known.items() if not _is_address(version)]
        return texts({"requirements.in": "\n".join(wanted), "requirements.txt": "\n".join(preferred)})

    async def resolve(self, shell: Shell, builds: Builds) -> Tree:
        # uv keeps the versions that are in its output file, where it can.
        argv = [*UV, *PLAIN, "requirements.in", "--generate-hashes", "--output-file", "requirements.txt"]
        await run_resolver(shell, [*argv, *(f"--no-emit-package={name}" for name in builds)], NO_SOLUTION)
        return texts({"requirements.txt": await shell(["cat", "requirements.txt"])})

    async def between(self, shell: Shell, name: str) -> list[str]:
        first, last = self._before[name], self._after[name]
        if name in self._built or _is_address(first) or _is_address(last):
            return []
        rising = await _downwards(shell, name, first, last)
        return rising[::-1] or await _downwards(shell, name, last, first)


def _is_address(version: str) -> bool:
    return "://" in version


async def _downwards(shell: Shell, name: str, low: str, high: str) -> list[str]:
    """uv lists no releases, but it names the newest in a range, leaving out those that could not be installed."""
    low, high = (version.partition("+")[0] for version in (low, high))  # a range takes no local part, such as +cpu
    argv = ["sh", "-c", 'echo "$0" | "$@"', f"{name}>{low},<{high}", *UV, *PLAIN, "--no-deps", "-"]
    found = []
    with contextlib.suppress(Conflict):
        while newest := await run_resolver(shell, argv, NO_SOLUTION):
            found.append(newest.strip().partition("==")[2])
            argv[3] = f"{name}>{low},<{found[-1].partition('+')[0]}"
    return found
