"""Saving what an agent left as a tar archive, restoring it, and reading it. It is never unpacked on the host."""

import contextlib
import functools
import posixpath
import tarfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO

from cohortlab.errors import InfraError, Reason, UnusableWork
from cohortlab.files import bundled, replacing
from cohortlab.lab.packages import ECOSYSTEMS
from cohortlab.sandbox.channel import CHUNK
from cohortlab.sandbox.container import HOME, WORKSPACE, Capture, Container, Sink

MAX_BYTES = 2**30
MAX_FILES = 100_000
MAX_PATH_BYTES = 4000  # Linux opens no path of 4,096
MAX_READ_BYTES = 128 * 2**20  # of one file, output or response, by a check
MAX_LINKS = 40  # in a row, as on Linux
INSIDE = f"{WORKSPACE.lstrip('/')}/"
# In the home folder, and no part of the work: caches, and code that a runtime would load into a grader's commands.
NOT_WORK = (".cache", ".local/state", *(path for each in ECOSYSTEMS.values() for path in each.home_paths.split()))
KILLED = 128  # and higher: the exit code of a process that a signal ended


class SnapshotTooLarge(UnusableWork):
    """The agent left more than the limits allow."""


async def save(container: Container, state: Sequence[str], apart: Iterable[str], archive: Path) -> None:
    """Archive the workspace, the suite's state paths, and what the agent keeps for them in its home folder.

    Nothing comes from under the paths that are `apart`. Stop the container's processes first.
    """
    left = [path.strip("/") for path in (*apart, *(f"{HOME}/{name}" for name in NOT_WORK))]
    await _archive(
        container, ["/usr/bin/python3", "-I", "-S", "-c", script("save.py"), *_paths(state), "--", *left], archive
    )


async def save_workspace(container: Container, without: Iterable[str], archive: Path) -> None:
    """The workspace alone, without files and folders of these names."""
    argv = ["/usr/bin/tar", "-c", "--sparse", "--ignore-failed-read", *(f"--exclude={name}" for name in without)]
    await _archive(container, [*argv, *_paths(())], archive)


async def _archive(container: Container, argv: Sequence[str], archive: Path) -> None:
    complaints = Capture()
    with bounded_file(archive) as write:
        if code := await container.execute(argv, write, complaints, cwd="/"):
            raise await _blame(container, code, f"could not be saved: {complaints.text[-500:]}")


async def restore(container: Container, state: Sequence[str], archive: Path, leave_out: Sequence[str] = ()) -> None:
    """Put a snapshot in place of what the image has in the workspace, and at the state paths."""
    argv = ["/bin/bash", "-c", script("restore.sh"), "restore.sh", *_paths(state)]
    with archive.open("rb") as file:
        result = await container.run(
            argv, stdin=iter(lambda: file.read(CHUNK), b""), env={"LEAVE_OUT": "\n".join(leave_out)}, cwd="/"
        )
    if result.exit_code:
        raise await _blame(container, result.exit_code, f"could not be restored: {result.stderr[-500:]}")


async def _blame(container: Container, exit_code: int, problem: str) -> Exception:
    """In a container that is well, and has room, only the files themselves can make tar fail."""
    await container.stop_processes()  # it raises if the disk or the host's memory is full
    if exit_code >= KILLED or "No space left" in problem:
        return InfraError(Reason.CONTAINER_LOST, f"the agent's files {problem}")
    return UnusableWork(f"the agent's files {problem}".strip())


def _paths(state: Sequence[str]) -> list[str]:
    """As the archive names them."""
    return [path.strip("/") for path in (WORKSPACE, *state)]


@functools.cache
def script(name: str) -> str:
    """One of those that run in a trial's container."""
    return bundled(f"images/grading/{name}").read_text(encoding="utf-8")


@contextlib.contextmanager
def bounded_file(path: Path) -> Iterator[Sink]:
    with replacing(path) as file:

        def write(chunk: bytes) -> None:
            if file.tell() + len(chunk) > MAX_BYTES:
                raise SnapshotTooLarge(f"the agent left more than {MAX_BYTES >> 20} MB")
            file.write(chunk)

        yield write


class Snapshot:
    """An archive that is open for reading."""

    def __init__(self, tar: tarfile.TarFile) -> None:
        self._tar = tar
        self._members: dict[str, tarfile.TarInfo] = {}
        for count, member in enumerate(iter(tar.next, None)):
            if count >= MAX_FILES:
                raise SnapshotTooLarge(f"the agent left more than {MAX_FILES:,} files")
            if len(member.name.encode()) > MAX_PATH_BYTES:
                raise SnapshotTooLarge(f"the agent left a path of more than {MAX_PATH_BYTES:,} bytes")
            if not member.isdir():
                self._members[member.name] = self._members.get(member.linkname, member) if member.islnk() else member

    @property
    def paths(self) -> list[str]:
        """Of all in the workspace but its folders."""
        return [name.removeprefix(INSIDE) for name in self._members if name.startswith(INSIDE)]

    def configuration(self, state: Sequence[str]) -> list[str]:
        """The files from the home folder that no state path asked for."""
        asked = tuple(f"{path}/" for path in _paths(state))
        return [
            name for name in self._members if f"/{name}".startswith(f"{HOME}/") and not f"{name}/".startswith(asked)
        ]

    def open(self, path: str, links_inside: bool = True) -> tuple[int, IO[bytes] | None]:
        """A file's size and content. A link can lead only to another file of the archive."""
        member = self._members.get(name := INSIDE + path)
        for _ in range(MAX_LINKS):
            if member and member.issym():
                name = posixpath.normpath(posixpath.join("/", posixpath.dirname(name), member.linkname)).lstrip("/")
                member = self._members.get(name) if links_inside or not name.startswith(INSIDE) else None
        return (member.size, self._tar.extractfile(member)) if member and member.isreg() else (0, None)


@contextlib.contextmanager
def opened(archive: Path) -> Iterator[Snapshot]:
    with tarfile.open(archive, "r:", errors="replace") as tar:
        yield Snapshot(tar)
