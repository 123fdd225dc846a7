"""Finding the lab, and where things are in it. This imports little, since every command starts here."""

import contextlib
import importlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from cohortlab.errors import LabError

_in_use: list[Path] = []  # a process has one module of a name


def find_root(start: str | os.PathLike[str] = ".") -> Path:
    if not (here := Path(start).expanduser().resolve()).is_dir():
        raise LabError(f"{start}: there is no such folder.")
    for folder in (here, *here.parents):
        if (folder / "cohorts").is_dir() and (folder / "evals").is_dir():
            return folder
    raise LabError("This is not a lab: no evals/ and cohorts/ here or above. Make one with `cohortlab init DIR`.")


def results_folder(root: Path) -> Path:
    return root / "results"


def cache_folder(root: Path) -> Path:
    """Holds only what can be made again."""
    folder = root / ".cohortlab"
    if not (folder / ".gitignore").exists():
        folder.mkdir(exist_ok=True)
        (folder / ".gitignore").write_text("*\n")
    return folder


@contextlib.contextmanager
def own_modules(root: Path) -> Iterator[None]:
    """Let a lab's agents, graders and exporters be imported from its folder, which shadows nothing that is installed.

    Afterwards they are forgotten, so that a process which lives on never runs another lab's code, or outdated code.
    """
    for other in set(_in_use) - {root}:  # by another thread, or another run on a cluster's worker
        for file in (*root.glob("*.py"), *root.glob("*/*.py")):
            if (twin := other / file.relative_to(root)).is_file() and twin.read_bytes() != file.read_bytes():
                raise LabError(f"This process is busy with a lab that has another {file.name}. Try again afterwards.")
    known = set(sys.modules)
    _in_use.append(root)
    sys.path.append(str(root))
    importlib.invalidate_caches()
    try:
        yield
    finally:
        for name in sorted(set(sys.modules) - known, reverse=True):  # each before the package that it is in
            fields = getattr(sys.modules[name], "__dict__", {})  # not getattr, which a lazy module would act on
            place = str(fields.get("__file__") or next(iter(fields.get("__path__") or ()), ""))
            top = root / name.partition(".")[0]
            if place.startswith((f"{top}.py", f"{top}/", f"{root}/evals/")) or place == str(top):
                del sys.modules[name]
        sys.path.remove(str(root))
        _in_use.remove(root)
