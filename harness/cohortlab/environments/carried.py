"""Files that a suite takes from folders and repositories, read once in a run.

A copy of the lab on another machine has neither those folders nor the logins, so it is given what was read here.
"""

from collections.abc import Callable
from weakref import WeakKeyDictionary

from cohortlab.files import File, Tree, digest, pack, unpack
from cohortlab.lab.suites import Suite

_read: WeakKeyDictionary[Suite, dict[str, Tree]] = WeakKeyDictionary()


def carried(suite: Suite, key: object, read: Callable[[], Tree]) -> Tree:
    """`key` says what `read` reads, and is the same on every machine."""
    known, name = _read.setdefault(suite, {}), f".carried/{digest(suite.name, key)}.tar"
    if name not in known:
        given = suite.folder.parent.parent / name
        known[name] = unpack(given.read_bytes()) if given.is_file() else read()
    return known[name]


def carried_files(suite: Suite) -> Tree:
    """All that has been read, to lay over the root of such a copy."""
    return {name: File(pack(files)) for name, files in _read.get(suite, {}).items()}
