"""Saving what an agent left as a tar archive, and reading one. An archive is never unpacked on the host."""

import contextlib
import tarfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO

from cohortlab.errors import InfraError, Reason
from cohortlab.files import replacing
from cohortlab.sandbox.container import WORKSPACE, Capture, Container, Sink, saved_paths

MAX_BYTES = 2**30
MAX_FILES = 100_000


class SnapshotTooLarge(Exception):
    """The agent left more than the limits allow. That is its doing, so the trial fails."""


async def save(container: Container, state: Sequence[str], archive: Path, without: Iterable[str] = ()) -> None:
    """Archive the workspace and the suite's state paths. Stop the container's processes first."""
    argv = ["/usr/bin/tar", "-c", "--sparse", "--ignore-failed-read", "--numeric-owner"]
    argv += [*(f"--exclude={name}" for name in without), "--", *saved_paths(state)]
    complaints = Capture()
    with bounded_file(archive) as write:
        if await container.execute(argv, write, complaints, cwd="/"):
            raise InfraError(Reason.CONTAINER_LOST, f"the workspace could not be saved: {complaints.text[-500:]}")


@contextlib.contextmanager
def bounded_file(path: Path) -> Iterator[Sink]:
    with replacing(path) as file:

        def write(chunk: bytes) -> None:
            if file.tell() + len(chunk) > MAX_BYTES:
                raise SnapshotTooLarge(f"the agent left more than {MAX_BYTES >> 20} MB")
            file.write(chunk)

        yield write


def workspace_files(archive: Path) -> Iterator[tuple[str, int, IO[bytes] | None]]:
    """The path, size and content of each file in the workspace. Links and special files have no content."""
    prefix = f"{WORKSPACE.lstrip('/')}/"
    with tarfile.open(archive, "r:", errors="replace") as tar:
        for count, member in enumerate(iter(tar.next, None)):
            if count >= MAX_FILES:
                raise SnapshotTooLarge(f"the agent left more than {MAX_FILES:,} files")
            if member.name.startswith(prefix) and not member.isdir():
                yield member.name.removeprefix(prefix), member.size, tar.extractfile(member) if member.isreg() else None
