"""A cohort's locks: what each is made from, whether it is still current, and resolving it.

Resolving happens in a container, with the cohort's own interpreters. On the host it would depend on the host: npm,
for one, passes over releases that ask for a newer Node than the one that runs it.
"""

import datetime
import json
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cohortlab.environments.layers import BuildError, Layer, Shell, image_files, workshop
from cohortlab.errors import LabError
from cohortlab.files import File, Tree, read_text, write_atomically, write_tree
from cohortlab.lab.cohorts import Cohort
from cohortlab.sandbox.engine import Engine

Kind = Literal["interpreters", "python", "npm", "git"]
FILES: dict[Kind, tuple[str, ...]] = {
    "interpreters": ("interpreters.json",),
    "python": ("requirements.txt",),
    "npm": ("package.json", "package-lock.json"),
    "git": ("commit.txt",),
}


UV_COMPILE = (
    "/opt/cohortlab/tools/bin/uv",
    "pip",
    "compile",
    "requirements.in",
    "--python",
    "/opt/toolchain/bin/python",
    "--universal",
    "--generate-hashes",
    "--no-header",
    "--no-annotate",
    "--quiet",
)
NPM_LOCK = (
    "npm",
    "install",
    "--package-lock-only",
    "--ignore-scripts",
    "--omit-lockfile-registry-resolved",
    "--no-audit",
    "--no-fund",
)


@dataclass(frozen=True)
class Lock:
    cohort: Cohort
    path: str  # under the cohort's locks/
    kind: Kind
    requirements: tuple[str, ...]

    @property
    def folder(self) -> Path:
        return self.cohort.folder / "locks" / self.path

    def _inputs(self, files: Tree) -> dict[str, object]:
        """What decides this lock. An override counts only if the package is in it."""
        config = self.cohort.config
        inputs: dict[str, object] = {"date": str(config.date), "requirements": sorted(self.requirements)}
        if self.kind == "python":
            text = files["requirements.txt"].data.decode()
            held = {name: v for name, v in _python_overrides(self.cohort).items() if f"\n{name}==" in f"\n{text}"}
            inputs |= {"python": config.python, "overrides": held}
        elif self.kind == "npm":
            text = files["package-lock.json"].data.decode()
            held = {name: v for name, v in config.overrides.npm.items() if f'node_modules/{name}"' in text}
            inputs |= {"node": config.node, "overrides": held}
        return inputs

    def read(self) -> Tree:
        """The stored lock, provided that it was made from what the suite and the cohort ask for today."""
        fix = f"Run `cohortlab lock {self.cohort.name}`."
        if not all((self.folder / name).is_file() for name in ("inputs.json", *FILES[self.kind])):
            raise LabError(f"Cohort {self.cohort.name} has no lock for {self.path}. {fix}")
        files = {name: File(read_text(self.folder / name).encode()) for name in FILES[self.kind]}
        try:
            stored = dict(json.loads(read_text(self.folder / "inputs.json")))
        except (ValueError, TypeError):
            raise LabError(f"{self.folder / 'inputs.json'}: is damaged. {fix}") from None
        for key, value in self._inputs(files).items():
            if stored.get(key) != value:
                raise LabError(f"{self.folder}: locked with {key} = {stored.get(key)}, which is now {value}. {fix}")
        return files

    def kept_in(self, folder: Path) -> Tree:
        paths = {name: folder / self.path / name for name in FILES[self.kind]}
        return {name: File(path.read_bytes()) for name, path in paths.items() if path.is_file()}

    def write(self, files: Tree) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        write_tree(self.folder, files)
        write_atomically(self.folder / "inputs.json", json.dumps(self._inputs(files), indent=2) + "\n")

    @property
    def cutoff(self) -> str:
        """The first moment that is too late; empty for a cohort that floats."""
        date = self.cohort.config.date
        return f"{date + datetime.timedelta(days=1)}T00:00:00Z" if date else ""

    async def resolve(self, engine: Engine, layer: Layer) -> Tree:
        resolver = {"interpreters": _resolve_interpreters, "python": _resolve_python, "npm": _resolve_npm}[self.kind]
        try:
            async with workshop(engine, layer, image_files("base", "interpreters.py")) as (_, shell):
                texts = await resolver(self, shell, self.cutoff)
        except BuildError as error:
            raise LabError(
                f"{self.path} does not resolve in cohort {self.cohort.name}:\n{error}\n"
                f"If a package has no release by the cohort's date, give it a version under [overrides] in "
                f"{self.cohort.file}, or leave the suite out of `suites` there."
            ) from None
        return {name: File(text.encode()) for name, text in zip(FILES[self.kind], texts, strict=True)}


async def _resolve_interpreters(lock: Lock, shell: Shell, cutoff: str) -> Sequence[str]:
    python = ["env", "PYTHONPATH=/opt/cohortlab/tools", "/usr/bin/python3"]
    return [await shell([*python, "interpreters.py", "lock", cutoff, *lock.requirements])]


def canonical(name: str) -> str:
    """A Python package's name, as locks spell it."""
    return re.sub(r"[-_.]+", "-", name).lower()


def _python_overrides(cohort: Cohort) -> dict[str, str]:
    return {canonical(name): version for name, version in cohort.config.overrides.python.items()}


async def _resolve_python(lock: Lock, shell: Shell, cutoff: str) -> Sequence[str]:
    overrides = _python_overrides(lock.cohort)
    await _write(shell, "requirements.in", "\n".join(lock.requirements))
    # Constraints, not uv's overrides: those would replace a whole requirement, and so drop its extras.
    await _write(shell, "constraints.in", "\n".join(f"{name}=={version}" for name, version in overrides.items()))
    argv = [*UV_COMPILE, "--constraints", "constraints.in", "--python-version", lock.cohort.config.python]
    if cutoff:
        argv += ["--exclude-newer", cutoff, *(f"--exclude-newer-package={name}=false" for name in overrides)]
    return [await shell(argv)]


async def _resolve_npm(lock: Lock, shell: Shell, cutoff: str) -> Sequence[str]:
    wanted = {name: version or "*" for name, version in map(split_npm_spec, lock.requirements)}
    overrides = lock.cohort.config.overrides.npm

    async def settle(manifest: dict[str, object], *options: str) -> str:
        text = json.dumps({"name": "cohort", "private": True, **manifest}, indent=2) + "\n"
        await _write(shell, "package.json", text)
        await shell([*NPM_LOCK, *options])
        return text

    # npm has one date for all packages, so overrides go in afterwards; it keeps what is already locked.
    dated = {name: version for name, version in wanted.items() if name not in overrides}
    manifest = await settle({"dependencies": dated}, *(["--before", cutoff] if cutoff else []))
    present = await shell(["cat", "package-lock.json"])
    if held := {name: v for name, v in overrides.items() if name in wanted or f'node_modules/{name}"' in present}:
        dependencies = {name: held.get(name, version) for name, version in wanted.items()}
        manifest = await settle({"dependencies": dependencies, "overrides": held})
    return [manifest, await shell(["cat", "package-lock.json"])]


def split_npm_spec(spec: str) -> tuple[str, str]:
    """`@scope/name@range` as its name and its range, which may be empty."""
    name, _, version = spec[1:].partition("@")
    return spec[0] + name, version


async def _write(shell: Shell, name: str, text: str) -> None:
    await shell(["sh", "-c", 'printf %s "$2" >"$1"', "write", name, text])
