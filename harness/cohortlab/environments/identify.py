"""Which package a command line means, and where it comes from."""

import configparser
import email
import json
import re
import tomllib
from pathlib import Path

from cohortlab.environments.builds import DAMAGED, inspect
from cohortlab.environments.source_files import is_archive, read_origin
from cohortlab.errors import LabError
from cohortlab.files import Tree, decode, unpack
from cohortlab.lab.origins import Origin, name_in, read_source
from cohortlab.lab.private import PackageSource

REQUIREMENTS = {
    "python": r"[A-Za-z0-9][\w.-]*(\[[\w,. -]*\])?\s*([<>=!~][^@]*)?",
    "npm": r"(@[\w.-]+/)?\w[\w.-]*(@[^:]+)?",
}


def identify(spec: str) -> tuple[str, str, PackageSource | None]:
    """The ecosystem, the requirement, and any source. `python:NAME=SOURCE` and `npm:NAME=SOURCE` say them all."""
    named = re.fullmatch(r"(python|npm):([@\w][\w./-]*)=([^=].*)", spec)
    if source := read_source(named[3] if named else spec, "--package"):
        kind, name = (named[1], named[2]) if named else _read(spec, Origin("", "", source, Path.cwd()))
        requirement = name_in(kind, name)
    else:
        prefixed = re.fullmatch(r"(python|npm):(.*)", spec)
        kind, requirement = (prefixed[1], prefixed[2]) if prefixed else ("npm" if spec[:1] == "@" else "python", spec)
        if not prefixed and Path(spec).is_dir():
            raise LabError(
                f"--package {spec}: write ./{spec} for the folder, or {kind}:{spec} for the published package."
            )
    if not re.fullmatch(REQUIREMENTS[kind], requirement):
        raise LabError(f"--package: '{requirement}' is not a path, git+URL@REF, a Python requirement or npm:NAME.")
    return kind, requirement, source


def _read(spec: str, origin: Origin) -> tuple[str, str]:
    files = read_origin(origin)[0]
    try:
        if is_archive(origin):
            ((filename, file),) = files.items()
            if filename.endswith(".whl"):
                return "python", inspect("python", filename, file.data)[0]
            files = {path.partition("/")[2]: each for path, each in unpack(file.data).items()}
        names = _names_in(spec, files)
    except (*DAMAGED, configparser.Error) as error:
        raise LabError(f"{spec}: its package's name cannot be read: {error}") from None
    if len(names) != 1:
        problem = (
            "holds both a Python and an npm package" if names else "has no pyproject.toml or package.json with a name"
        )
        raise LabError(f"{spec}: {problem}. Say which it is: --package python:NAME={spec} or npm:NAME={spec}")
    return names.popitem()


def _names_in(where: str, files: Tree) -> dict[str, str]:
    def text(name: str) -> str:
        return decode(f"{where}/{name}", files[name].data) if name in files else ""

    project, setup = tomllib.loads(text("pyproject.toml")), configparser.RawConfigParser()
    setup.read_string(text("setup.cfg"))
    python = (
        email.message_from_string(text("PKG-INFO"))["Name"]
        or (project.get("project") or project.get("tool", {}).get("poetry", {})).get("name")
        or setup.get("metadata", "name", fallback=None)
    )
    names = {"python": python, "npm": dict(json.loads(text("package.json") or "{}")).get("name")}
    return {kind: str(name) for kind, name in names.items() if name}
