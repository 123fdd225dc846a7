"""A cohort's locks: what each is made from, whether it is still current, and resolving it.

Resolving happens in a container, with the cohort's own interpreters. On the host it would depend on the host: npm,
for one, passes over releases that ask for a newer Node than the one that runs it.
"""

import datetime
import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from cohortlab.environments.builds import Build, archives
from cohortlab.environments.layers import BuildError, Layer, Shell, image_files, workshop
from cohortlab.errors import LabError
from cohortlab.files import File, Tree, read_text, read_tree, under, write_atomically, write_tree
from cohortlab.lab.cohorts import Cohort
from cohortlab.lab.origins import Origin, canonical, split_npm_spec, split_requirement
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
    origins: tuple[Origin, ...] = ()  # the packages that have a source of their own

    @property
    def folder(self) -> Path:
        return self.cohort.folder / "locks" / self.path

    def _inputs(self, files: Tree) -> dict[str, object]:
        """What decides this lock. An override counts only if the package is in it."""
        config = self.cohort.config
        own = [f"{origin.name} from its source" for origin in self.origins]
        inputs: dict[str, object] = {"date": str(config.date), "requirements": sorted([*self.requirements, *own])}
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
        return files | under("sources", read_tree(self.folder / "sources"))

    def kept_in(self, folder: Path) -> Tree:
        paths = {name: folder / self.path / name for name in FILES[self.kind]}
        files = {name: File(path.read_bytes()) for name, path in paths.items() if path.is_file()}
        return files | under("sources", read_tree(folder / self.path / "sources"))

    def write(self, files: Tree) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        write_tree(self.folder, files)
        write_atomically(self.folder / "inputs.json", json.dumps(self._inputs(files), indent=2) + "\n")

    @property
    def cutoff(self) -> str:
        """The first moment that is too late; empty for a cohort that floats."""
        date = self.cohort.config.date
        return f"{date + datetime.timedelta(days=1)}T00:00:00Z" if date else ""

    async def resolve(self, engine: Engine, layer: Layer, builds: Mapping[str, Build], earlier: Tree) -> Tree:
        """With these builds in place of any release of theirs. What an `earlier` lock holds stays, if it can."""
        files = {**image_files("base", "interpreters.py"), **earlier, **archives(builds)}
        try:
            async with workshop(engine, layer, files) as (_, shell):
                if self.kind == "interpreters":
                    texts = await _resolve_interpreters(self, shell, self.cutoff)
                elif self.kind == "python":
                    texts = await _resolve_python(self, shell, self.cutoff, builds)
                elif earlier:
                    texts = await _swap_npm(earlier, shell, self.cutoff, builds)
                else:
                    texts = await _resolve_npm(self, shell, self.cutoff, builds)
        except BuildError as error:
            instead = "leave the suite out of `suites`"
            if (parts := self.path.split("/"))[2:3] == ["mcp"]:
                instead = f'name the contexts that have this server, as in `skip_contexts.{parts[1]} = ["mcp"]`,'
            raise LabError(
                f"{self.path} does not resolve in cohort {self.cohort.name}:\n{error}\n"
                f"If a package has no release by the cohort's date, give it a version under [overrides] in "
                f"{self.cohort.file}, or {instead} there."
            ) from None
        return {name: File(text.encode()) for name, text in zip(FILES[self.kind], texts, strict=True)}


async def _resolve_interpreters(lock: Lock, shell: Shell, cutoff: str) -> Sequence[str]:
    python = ["env", "PYTHONPATH=/opt/cohortlab/tools", "/usr/bin/python3"]
    return [await shell([*python, "interpreters.py", "lock", cutoff, *lock.requirements])]


def _python_overrides(cohort: Cohort) -> dict[str, str]:
    return {canonical(name): version for name, version in cohort.config.overrides.python.items()}


def python_request(lock: Lock, builds: Mapping[str, Build]) -> tuple[list[str], list[str]]:
    """The requirements, and uv's arguments. A build counts for its dependencies alone: it is installed apart."""
    extras = dict(map(split_requirement, lock.requirements))
    lines = [line for line in lock.requirements if split_requirement(line)[0] not in builds]
    lines += [f"{name}{extras.get(name, '')} @ file://{build.location}" for name, build in builds.items()]
    argv = [*UV_COMPILE, "--python-version", lock.cohort.config.python, "--output-file", "requirements.txt"]
    return lines, [*argv, *(f"--no-emit-package={name}" for name in builds)]


async def _resolve_python(lock: Lock, shell: Shell, cutoff: str, builds: Mapping[str, Build]) -> Sequence[str]:
    overrides = {name: version for name, version in _python_overrides(lock.cohort).items() if name not in builds}
    lines, argv = python_request(lock, builds)
    await _write(shell, "requirements.in", "\n".join(lines))
    # Constraints, not uv's overrides: those would replace a whole requirement, and so drop its extras.
    await _write(shell, "constraints.in", "\n".join(f"{name}=={version}" for name, version in overrides.items()))
    argv += ["--constraints", "constraints.in"]
    if cutoff:
        argv += ["--exclude-newer", cutoff, *(f"--exclude-newer-package={name}=false" for name in overrides)]
    await shell(argv)
    return [await shell(["cat", "requirements.txt"])]


async def _resolve_npm(lock: Lock, shell: Shell, cutoff: str, builds: Mapping[str, Build]) -> Sequence[str]:
    wanted = {name: version or "*" for name, version in map(split_npm_spec, lock.requirements)}
    overrides = {name: version for name, version in lock.cohort.config.overrides.npm.items() if name not in builds}

    async def settle(manifest: dict[str, object], *options: str) -> str:
        text = npm_manifest({"name": "cohort", "private": True, **manifest}, builds)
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


async def _swap_npm(earlier: Tree, shell: Shell, cutoff: str, builds: Mapping[str, Build]) -> Sequence[str]:
    manifest, lock = (json.loads(earlier[name].data) for name in FILES["npm"])
    entries = lock["packages"].items()
    lock["packages"] = {path: entry for path, entry in entries if path.rpartition("node_modules/")[2] not in builds}
    await _write(shell, "package.json", text := npm_manifest(manifest, builds))
    await _write(shell, "package-lock.json", json.dumps(lock))
    await shell([*NPM_LOCK, *(["--before", cutoff] if cutoff else [])])
    return [text, await shell(["cat", "package-lock.json"])]


def npm_manifest(fields: Mapping[str, Any], builds: Mapping[str, Build]) -> str:
    """An override makes every package that depends on a build take it, whatever range it asks for."""
    if own := {name: f"file:{build.location}" for name, build in builds.items()}:
        fields = {**fields, **{part: fields.get(part, {}) | own for part in ("dependencies", "overrides")}}
    return json.dumps(fields, indent=2) + "\n"


async def _write(shell: Shell, name: str, text: str) -> None:
    """In pieces, since one argument can hold only so much."""
    pieces = [text[start : start + 30_000] for start in range(0, len(text), 30_000)]
    await shell(["sh", "-c", 'printf %s "$@" >"$0"', name, *pieces])
