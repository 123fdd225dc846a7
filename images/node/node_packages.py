"""Prints the npm packages that are installed in this image, as JSON. Runs inside it."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any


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


print(json.dumps([*npm_packages(Path("/node_modules")), *npm_packages(Path("/opt/agent/node_modules"))]))
