"""Prints this image's architecture, interpreters and system packages, as JSON. Runs inside it."""

import json
import platform
import subprocess
from collections.abc import Iterator
from pathlib import Path


def interpreters() -> Iterator[tuple[str, str, str]]:
    for name in ("python", "node"):
        printed = subprocess.run([name, "--version"], capture_output=True, text=True, check=True).stdout
        yield "interpreter", name, printed.split()[-1].removeprefix("v")


def system_packages() -> Iterator[tuple[str, str, str]]:
    listing = subprocess.run(["dpkg-query", "--show"], capture_output=True, text=True, check=True).stdout
    for line in listing.splitlines():
        name, version = line.split("\t")
        yield "deb", name.partition(":")[0], version
    for record in Path("/opt/toolchain/conda-meta").glob("*.json"):
        name, version, _ = record.stem.rsplit("-", 2)
        if name not in ("python", "nodejs"):
            yield "conda", name, version


print(json.dumps([("architecture", "", platform.machine()), *interpreters(), *system_packages()]))
