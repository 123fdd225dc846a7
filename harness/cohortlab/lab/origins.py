"""Packages that have a source of their own: those that a suite declares, and those that a command names."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from cohortlab.errors import LabError
from cohortlab.lab.parsing import validate
from cohortlab.lab.private import PackageSource

ARCHIVES = (".whl", ".tar.gz", ".tgz")


@dataclass(frozen=True)
class Origin:
    kind: str  # python or npm
    name: str  # as locks spell it
    source: PackageSource
    folder: Path  # what a relative path starts from

    @property
    def path(self) -> Path:
        """Its folder, archive or repository, where that is on this machine."""
        return (self.folder / os.path.expanduser(self.source.git or self.source.path)).resolve()


def canonical(name: str) -> str:
    """A Python package's name, as locks spell it."""
    return re.sub(r"[-_.]+", "-", name).lower()


def split_npm_spec(spec: str) -> tuple[str, str]:
    """`@scope/name@range` as its name and its range, which may be empty."""
    name, _, version = spec[1:].partition("@")
    return spec[:1] + name, version


def split_requirement(line: str) -> tuple[str, str]:
    """A Python requirement's name, and its extras with their brackets."""
    name, extras = re.findall(r"([\w.-]*)\s*(\[.*?\])?", line.strip())[0]
    return canonical(name), extras


def name_in(kind: str, requirement: str) -> str:
    return (split_requirement if kind == "python" else split_npm_spec)(requirement)[0]


def is_remote(url: str) -> bool:
    """As git tells `host:path` and `scheme://` from a folder."""
    return ":" in url.partition("/")[0]


def read_source(text: str, where: str) -> PackageSource | None:
    """A path or `git+URL[@REF][#FOLDER]` from a command line, with absolute paths. None if it is neither."""
    if text.startswith("git+"):
        url, _, inside = text.removeprefix("git+").partition("#")
        fields = {"path": inside.removeprefix("subdirectory=")} if inside else {}
        if with_ref := re.fullmatch(r"(\w+://[^/]*/[^@]*|(?!\w+://)(?:[^@/]+@[^/]+:[^@]*|[^@]+))@([^@:]+)", url):
            url, fields["ref"] = with_ref.groups()
        return validate(where, PackageSource, {"git": url if is_remote(url) else _absolute(url), **fields})
    if (
        text.startswith((".", "/", "~"))
        or text.endswith(ARCHIVES)
        or ("/" in text and not text.startswith(("@", "npm:")))
    ):
        return PackageSource(path=_absolute(text))
    return None


def read_swap(swap: str) -> str:
    """`PACKAGE=SOURCE` with an absolute path, so that it means the same from any folder."""
    package, _, text = swap.partition("=")
    source = read_source(text, package)
    if not (package and (source or re.fullmatch(r"\w[\w.+!-]*", text))):
        raise LabError("takes PACKAGE=SOURCE, where SOURCE is a path, git+URL@REF or a version.")
    if not source:
        return swap
    require_present(Origin("", package, source, Path.cwd()))
    return f"{package}=git+{source.git}@{source.ref}#{source.path}" if source.git else f"{package}={source.path}"


def require_present(origin: Origin) -> None:
    if origin.source.index or (origin.source.git and is_remote(origin.source.git)):
        return
    if not (path := origin.path).exists():
        raise LabError(f"The source of {origin.name or 'the package'} is not there: {path}. Mend its path.")
    if path.is_file() and not path.name.endswith(ARCHIVES):
        raise LabError(f"{path}: is not a folder, a wheel or a tarball ({', '.join(ARCHIVES)}).")


def _absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))
