"""A suite's files at a git ref, read once in a run. A copy of the lab that has no repository can be given them."""

from weakref import WeakKeyDictionary

from cohortlab.environments import git
from cohortlab.files import File, Tree, digest, pack, unpack
from cohortlab.lab.suites import Suite

_read: WeakKeyDictionary[Suite, dict[str, Tree]] = WeakKeyDictionary()


def committed(suite: Suite, path: str, ref: str) -> Tree:
    """`path` is relative to the suite's folder."""
    known, name = _read.setdefault(suite, {}), f".committed/{digest(suite.name, path, ref)}.tar"
    if name not in known:
        given = suite.folder.parent.parent / name
        known[name] = unpack(given.read_bytes()) if given.is_file() else git.committed(suite.folder / path, ref)
    return known[name]


def committed_files(suite: Suite) -> Tree:
    """All that has been read, to lay over the root of such a copy."""
    return {name: File(pack(files)) for name, files in _read.get(suite, {}).items()}
