"""The files of a package's source. A repository may hold a lab and its secrets too, and those are left out."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from cohortlab.environments import git
from cohortlab.errors import LabError
from cohortlab.files import File, Tree, read_tree
from cohortlab.lab.origins import ARCHIVES, Origin, is_remote

NOT_SOURCE = re.compile(
    r"\.(env(\..*)?|envrc|npmrc|pypirc|netrc|git|venv|nox|tox|cohortlab|mypy_cache)|node_modules|.*\.egg-info"
)
OF_A_LAB = ("evals", "cohorts", "results")


def path_of(origin: Origin) -> Path:
    return (origin.folder / os.path.expanduser(origin.source.git or origin.source.path)).resolve()


def is_archive(origin: Origin) -> bool:
    return not origin.source.git and path_of(origin).is_file()


def require_present(origin: Origin) -> None:
    if origin.source.index or (origin.source.git and is_remote(origin.source.git)):
        return
    if not (path := path_of(origin)).exists():
        raise LabError(f"The source of {origin.name or 'the package'} is not there: {path}. Mend its path.")
    if path.is_file() and not path.name.endswith(ARCHIVES):
        raise LabError(f"{path}: is not a folder, a wheel or a tarball ({', '.join(ARCHIVES)}).")


def read_origin(origin: Origin) -> tuple[Tree, str | None]:
    """An archive by its name, or a project's files; and the commit that they are from, if any."""
    require_present(origin)
    source, path = origin.source, path_of(origin)
    if source.git:
        url = source.git if is_remote(source.git) else str(path)
        commit = git.commit_at(url, source.ref, "")
        return _without_labs(git.files_at(url, commit, source.path)), commit
    if path.is_file():
        return {path.name: File(path.read_bytes())}, None
    ignored = git.ignored_in(path)
    return _without_labs(read_tree(path, {*ignored, *_not_worth_reading(path, ignored)})), git.state_of(path)


def _not_worth_reading(root: Path, ignored: set[str]) -> Iterator[str]:
    for parent, folders, _ in os.walk(root):
        is_lab = any(Path(parent).glob("cohorts/*/cohort.toml"))
        for name in list(folders):
            path = Path(parent, name)
            if (
                (relative := path.relative_to(root).as_posix()) in ignored
                or NOT_SOURCE.fullmatch(name)
                or (path / "pyvenv.cfg").exists()
                or (is_lab and name == "results")
            ):
                folders.remove(name)
                yield relative


def _without_labs(tree: Tree) -> Tree:
    """A lab in a folder of its own goes whole. One that shares the project's folder loses its own parts."""
    labs = {match[1] for name in tree if (match := re.fullmatch(r"((?:.*/)?)cohorts/[^/]+/cohort\.toml", name))}
    closed = tuple(prefix for lab in labs for prefix in ([lab] if lab else [f"{part}/" for part in OF_A_LAB]))
    return {
        name: file
        for name, file in tree.items()
        if not name.startswith(closed) and not any(map(NOT_SOURCE.fullmatch, PurePosixPath(name).parts))
    }
