"""Files from a git repository at a pinned commit. git runs on the host, so that the user's own logins apply."""

import os
import subprocess
from pathlib import Path

from filelock import FileLock

from cohortlab.errors import LabError
from cohortlab.files import (
    LITTER,
    File,
    Tree,
    digest,
    subtree,
    unpack,
    user_cache,
    without_stray_crlf,
    write_atomically,
)

HEAD = "refs/origin/HEAD"  # a clone's own HEAD would stay on the branch that was checked out when it was made
REFS = ("refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*", f"HEAD*:{HEAD}*")  # a pattern may match nothing
AS_COMMITTED = "* -export-ignore -export-subst -text\n"  # or `git archive` would leave files out, and edit others


def commit_at(url: str, ref: str, cutoff: str) -> str:
    """Where a branch stood at the cutoff, or stands now if that is empty. A tag or a commit is taken as it is."""
    clone = _clone(url, fetch=True)
    _require_ref(clone, ref, url)
    moves = ref == "HEAD" or _succeeds(clone, "show-ref", "--verify", f"refs/heads/{ref}")
    dated = [f"--before={cutoff}"] if cutoff and moves else []
    if not (commit := _git(clone, "rev-list", "-1", "--first-parent", *dated, ref, "--").decode().strip()):
        raise LabError(f"{url} has no commit on {ref} before {cutoff}. Give a tag or a commit as the `ref`.")
    return commit


def files_at(url: str, commit: str, path: str) -> Tree:
    clone = _clone(url, fetch=False)
    if not _succeeds(clone, "cat-file", "-e", f"{commit}^{{commit}}"):
        _clone(url, fetch=True)
    return without_stray_crlf(subtree(unpack(_git(clone, "archive", "--end-of-options", commit, path)), path))


def _clone(url: str, fetch: bool) -> Path:
    clone = user_cache() / "git" / digest(url)
    with FileLock(clone.with_suffix(".lock")):
        if not clone.is_dir():
            _git(clone.parent, "clone", "--bare", "--quiet", "--", url, clone.name)
        if fetch:
            _git(clone, "fetch", "--quiet", "--force", "--prune", "origin", *REFS)
            _git(clone, "symbolic-ref", "HEAD", HEAD)
        write_atomically(clone / "info/attributes", AS_COMMITTED)
    return clone


def _require_ref(repository: Path, ref: str, name: object) -> None:
    if not _succeeds(repository, "rev-parse", "--verify", f"{ref}^{{commit}}"):
        raise LabError(f"{name} has no branch, tag or commit '{ref}'. `git branch --all` there lists its branches.")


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
        raise LabError("This needs git, which is not installed. Install it.") from None
    if done.returncode:
        raise LabError(f"git {args[0]} failed: {done.stderr.decode(errors='replace').strip()[-500:]}")
    return done.stdout


def ignored_in(folder: Path) -> set[str]:
    """What the repository that tracks this folder ignores in it."""
    if not state_of(folder):
        return set()
    listed = _git(folder, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    return {os.fsdecode(name).rstrip("/") for name in listed.split(b"\0") if name}


def state_of(folder: Path) -> str | None:
    """A working copy's commit, marked if the folder differs from it. None if no repository tracks the folder."""
    if not _succeeds(folder, "rev-parse", "--verify", "HEAD") or _succeeds(folder, "check-ignore", "."):
        return None
    dirty = _git(folder, "--no-optional-locks", "status", "--porcelain", "--", ".")
    return _git(folder, "rev-parse", "HEAD").decode().strip() + "-dirty" * bool(dirty)


def committed(path: Path, ref: str) -> Tree:
    """A folder of a working copy as it is at `ref`, or a file there by its name. Empty if it is not there."""
    path = path.resolve()
    near = next(folder for folder in (path, *path.parents) if folder.is_dir())
    if not _succeeds(near, "rev-parse", "--show-toplevel"):
        raise LabError(f"{path} is in no git repository, so it has no version at '{ref}'. Commit it to one.")
    top = Path(os.fsdecode(_git(near, "rev-parse", "--show-toplevel").rstrip(b"\n")))
    _require_ref(top, ref, top)
    inside = path.relative_to(top).as_posix()
    files = {}
    # Not `git archive`, which leaves out what .gitattributes marks.
    for entry in _git(top, "--literal-pathspecs", "ls-tree", "-r", "-z", ref, "--", inside).split(b"\0")[:-1]:
        mode, kind, blob, name = os.fsdecode(entry).split(maxsplit=3)
        if kind == "blob" and LITTER.isdisjoint(name.split("/")):
            files[name] = File(_git(top, "cat-file", "blob", blob), mode == "100755", mode == "120000")
    return without_stray_crlf({path.name: files[inside]} if inside in files else subtree(files, inside))


def changed_since(folder: Path, ref: str) -> list[Path]:
    """The files of the folder's repository that differ from where its branch left `ref`."""
    top = Path(os.fsdecode(_git(folder, "rev-parse", "--show-toplevel")).removesuffix("\n"))
    options = ("--name-only", "--no-renames", "--no-relative", "-z", "--merge-base", "--end-of-options")
    return [top / os.fsdecode(name) for name in _git(folder, "diff", *options, ref, "--").split(b"\0") if name]
