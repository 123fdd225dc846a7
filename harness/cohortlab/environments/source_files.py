"""The files of a package's source. A repository may hold a lab and its secrets too, and those are left out."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from cohortlab.environments import git
from cohortlab.errors import LabError
from cohortlab.files import File, Tree, read_tree
from cohortlab.lab.origins import Origin, is_remote, require_present

NOT_SOURCE = re.compile(
    r"\.(env(\..*)?|envrc|npmrc|pypirc|netrc|git|venv|nox|tox|cohortlab|mypy_cache)|node_modules|.*\.egg-info"
)
OF_A_LAB = ("evals", "cohorts", "results")


def is_archive(origin: Origin) -> bool:
    return not origin.source.git and origin.path.is_file()


def read_origin(origin: Origin) -> tuple[Tree, str | None]:
    """An archive by its name, or a project's files; and the commit that they are from, if any."""
    require_present(origin)
    source, path = origin.source, origin.path
    if source.git:
        url = source.git if is_remote(source.git) else str(path)
        commit = git.commit_at(url, source.ref, "")
        return _without_labs(git.files_at(url, commit, source.path)), commit
    if path.is_file():
        return {path.name: File(path.read_bytes())}, None
    if any(path.glob("suite.toml")) or any(path.glob("*/suite.toml")):
        raise LabError(
            f"{path}: holds graders and answers, which must stay out of images. Give the package its own folder."
        )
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
