"""The files of a package, a skill or an image. Their repository may hold a lab and secrets, which are left out."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from cohortlab.environments import git
from cohortlab.errors import LabError
from cohortlab.files import File, Tree, read_tree
from cohortlab.lab.packages import Origin, is_remote, require_present

SECRETS = re.compile(r"\.(env(\.(?!example$|sample$|template$).*)?|envrc|npmrc|pypirc|netrc)")
NOT_SOURCE = re.compile(r"\.(git|venv|nox|tox|cohortlab|mypy_cache)|node_modules|.*\.egg-info")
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
        return _sources_in(shareable(url, git.files_at(url, commit, source.path))), commit
    if path.is_file():
        return {path.name: File(path.read_bytes())}, None
    return _sources_in(shareable(path, _read_project(path))), git.state_of(path)


def _sources_in(tree: Tree) -> Tree:
    return {name: file for name, file in tree.items() if not any(map(NOT_SOURCE.fullmatch, name.split("/")))}


def read_shareable(folder: Path) -> Tree:
    """The top of a repository, or a folder that holds a lab, has more in it than is meant to be given out."""
    is_project = (folder / ".git").exists() or any(folder.glob("**/cohorts/*/cohort.toml"))
    return shareable(folder, _read_project(folder) if is_project else read_tree(folder))


def _read_project(folder: Path) -> Tree:
    """Without what git ignores, and what tools leave behind."""
    ignored = git.ignored_in(folder)
    return read_tree(folder, {".git", *ignored, *_not_worth_reading(folder, ignored)})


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


def shareable(where: object, tree: Tree) -> Tree:
    """What may go where an agent can read it.

    A lab in a folder of its own goes whole. One that shares the project's folder loses its own parts.
    """
    labs = {match[1] for name in tree if (match := re.fullmatch(r"((?:.*/)?)cohorts/[^/]+/cohort\.toml", name))}
    closed = tuple(prefix for lab in labs for prefix in ([lab] if lab else [f"{part}/" for part in OF_A_LAB]))
    kept = {
        name: file
        for name, file in tree.items()
        if not name.startswith(closed) and not any(map(SECRETS.fullmatch, name.split("/")))
    }
    if any(re.fullmatch(r"([^/]+/)?suite\.toml", name) for name in kept):
        raise LabError(f"{where}: holds graders and answers, which no agent may see. Name a folder without them.")
    return kept
