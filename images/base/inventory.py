"""Prints what is really installed in this image, as JSON. Runs inside it."""

import importlib.metadata
import json
import platform
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def interpreters() -> Iterator[tuple[str, str, str]]:
    for name in ("python", "node"):
        printed = subprocess.run([name, "--version"], capture_output=True, text=True, check=True).stdout
        yield "interpreter", name, printed.split()[-1].removeprefix("v")


def python_packages(environment: Path) -> Iterator[tuple[str, str, str]]:
    for found in importlib.metadata.distributions(path=list(map(str, environment.glob("lib/*/site-packages")))):
        yield "python", re.sub(r"[-_.]+", "-", found.name).lower(), found.version


def manifests(modules: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    for manifest in (*modules.glob("[!.@]*/package.json"), *modules.glob("@*/*/package.json")):
        yield manifest.parent.relative_to(modules).as_posix(), json.loads(manifest.read_bytes())
        yield from manifests(manifest.parent / "node_modules")


def npm_packages(modules: Path) -> Iterator[tuple[str, str, str]]:
    """Another package's optional build for this processor is part of the platform, and follows from that package."""
    found = list(manifests(modules))
    optional = {name for _, fields in found for name in fields.get("optionalDependencies", ())}
    for name, fields in found:
        yield "npm-native" if fields.get("cpu") and name in optional else "npm", name, fields.get("version", "")


def system_packages() -> Iterator[tuple[str, str, str]]:
    listing = subprocess.run(["dpkg-query", "--show"], capture_output=True, text=True, check=True).stdout
    for line in listing.splitlines():
        name, version = line.split("\t")
        yield "deb", name.partition(":")[0], version
    for record in Path("/opt/toolchain/conda-meta").glob("*.json"):
        name, version, _ = record.stem.rsplit("-", 2)
        if name not in ("python", "nodejs"):
            yield "conda", name, version


packages = {*interpreters(), *python_packages(Path("/opt/venv")), *system_packages()}
for folder in (Path("/node_modules"), Path("/opt/agent/node_modules")):
    packages.update(npm_packages(folder))
print(json.dumps({"architecture": platform.machine(), "packages": sorted(packages)}))
