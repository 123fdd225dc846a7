"""Files from a git repository at a pinned commit. git runs on the host, so that the user's own logins apply."""

import os
import subprocess
from pathlib import Path

from filelock import FileLock

from cohortlab.errors import LabError
from cohortlab.files import Tree, digest, subtree, unpack, user_cache


def commit_at(url: str, ref: str, cutoff: str) -> str:
    """Where a branch stood at the cutoff, or stands now if that is empty. A tag or a commit is taken as it is."""
    clone = _clone(url, fetch=True)
    moves = ref == "HEAD" or _succeeds(clone, "show-ref", "--verify", f"refs/heads/{ref}")
    dated = [f"--before={cutoff}"] if cutoff and moves else []
    if not (commit := _git(clone, "rev-list", "-1", "--first-parent", *dated, ref, "--").decode().strip()):
        raise LabError(f"{url} has no commit on {ref} before {cutoff}. Give a tag or a commit as the `ref`.")
    return commit


def files_at(url: str, commit: str, path: str) -> Tree:
    clone = _clone(url, fetch=False)
    if not _succeeds(clone, "cat-file", "-e", f"{commit}^{{commit}}"):
        _clone(url, fetch=True)
    return subtree(unpack(_git(clone, "archive", "--end-of-options", commit, path)), path)


def _clone(url: str, fetch: bool) -> Path:
    clone = user_cache() / "git" / digest(url)
    with FileLock(clone.with_suffix(".lock")):
        if not clone.is_dir():
            _git(clone.parent, "clone", "--bare", "--quiet", "--", url, clone.name)
        elif fetch:
            _git(clone, "fetch", "--quiet", "--force", "--tags", "origin", "refs/heads/*:refs/heads/*")
    return clone


def _succeeds(folder: Path, *args: str) -> bool:
    try:
        _git(folder, *args)
    except LabError:
        return False
    return True


def _git(folder: Path, *args: str) -> bytes:
    env = {**os.environ, "GIT_TERMINAL_PROMPT": "0"}
    try:
        done = subprocess.run(["git", *args], cwd=folder, env=env, capture_output=True, stdin=subprocess.DEVNULL)
    except FileNotFoundError:
        raise LabError("A source is in git, which is not installed. Install git.") from None
    if done.returncode:
        raise LabError(f"git {args[0]} failed: {done.stderr.decode(errors='replace').strip()[-500:]}")
    return done.stdout
