"""Folders as values: read into memory, hashed by content, packed for a container, written back atomically."""

import contextlib
import hashlib
import io
import json
import os
import re
import tarfile
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from cohortlab.errors import LabError

MAX_TREE_BYTES = 256 * 2**20
LITTER = frozenset({"__pycache__", ".DS_Store", "Thumbs.db", ".ruff_cache", ".pytest_cache"})
SCRIPT_ENDINGS = (".sh", ".bash")


class File(NamedTuple):
    """One file's content, in memory."""

    data: bytes
    executable: bool = False
    link: bool = False  # a symbolic link whose target is `data`; it is never followed on the host


Tree = Mapping[str, File]


def bundled(path: str) -> Path:
    """A file that ships with cohortlab: inside the package once installed, at the top of a checkout otherwise."""
    package = Path(__file__).parent
    return (package / "bundled" if (package / "bundled").is_dir() else package.parent.parent) / path


def read_text(path: Path) -> str:
    try:
        return decode(path, path.read_bytes())
    except OSError as error:
        raise LabError(f"{path}: {error.strerror}.") from None


def decode(where: object, data: bytes) -> str:
    """A lab file's text, with any BOM dropped and line ends made plain."""
    try:
        return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise LabError(f"{where}: not UTF-8 text (byte {error.start}). Save it as UTF-8.") from None


def read_tree(folder: Path, skip: Collection[str] = ()) -> dict[str, File]:
    """Every file under `folder`, by relative path; empty if it is absent. `skip` holds relative paths.

    The line ends that git converted on checkout are as they were committed, and scripts have LF.
    """
    if folder.is_symlink():
        raise LabError(f"{folder}: is a link, and links in a lab are not followed. Copy the folder here.")
    tree: dict[str, File] = {}
    size = 0
    pending = [""] if folder.is_dir() else []
    while pending:
        for entry in list(os.scandir(os.path.join(folder, prefix := pending.pop()))):
            if (name := prefix + entry.name) in skip or entry.name in LITTER:
                continue
            if entry.is_symlink():
                tree[name] = File(os.fsencode(os.readlink(entry)), link=True)
            elif entry.is_dir():
                pending.append(f"{name}/")
            elif entry.is_file():
                status = entry.stat()
                if (size := size + status.st_size) > MAX_TREE_BYTES:
                    raise LabError(f"{folder}: over {MAX_TREE_BYTES >> 20} MB. Put large data in the suite's image.")
                tree[name] = File(Path(entry).read_bytes(), bool(status.st_mode & 0o100))
    doubtful = any(may_have_crlf(file.data) for file in tree.values())
    return without_stray_crlf(dict(sorted(tree.items())), converted_by_git(folder) if doubtful else ())


def without_stray_crlf(tree: Tree, converted: Collection[str] = ()) -> dict[str, File]:
    """Scripts and the `converted` files get LF. Any other file may be data whose CRLF is meant."""
    return {
        name: file._replace(data=with_lf(file.data))
        if (name in converted or is_script(name, file.data)) and may_have_crlf(file.data)
        else file
        for name, file in tree.items()
    }


def as_tree(texts: Mapping[str, str]) -> dict[str, File]:
    return {name: File(text.encode()) for name, text in texts.items()}


def under(prefix: str, tree: Tree) -> dict[str, File]:
    return {f"{prefix.rstrip('/')}/{name}": file for name, file in tree.items()}


def subtree(tree: Tree, folder: str) -> dict[str, File]:
    prefix = f"{os.path.normpath(folder)}/".removeprefix("./")
    return {name.removeprefix(prefix): file for name, file in tree.items() if name.startswith(prefix)}


def write_tree(folder: Path, tree: Tree, links: bool = False) -> None:
    """Links are left out unless asked for, and then come last, so that nothing is written through one."""
    for name, file in tree.items():
        if not file.link:
            write_atomically(folder / name, file.data)
            if file.executable:
                (folder / name).chmod(0o755)
    for name, file in tree.items() if links else ():
        if file.link:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).symlink_to(os.fsdecode(file.data))


def pack(tree: Tree, open_folders: Collection[str] = ()) -> bytes:
    """A tar archive whose bytes depend on the content alone. Any user may write in `open_folders`."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name in open_folders:
            folder = tarfile.TarInfo(name.lstrip("/"))
            folder.type, folder.mode = tarfile.DIRTYPE, 0o777
            archive.addfile(folder)
        for name, file in sorted(tree.items()):
            member = tarfile.TarInfo(name.lstrip("/"))
            member.mode = 0o755 if file.executable else 0o644
            member.mtime = 946_684_800  # 2000-01-01: zip and some build tools refuse dates before 1980
            if file.link:
                member.type, member.linkname = tarfile.SYMTYPE, os.fsdecode(file.data)
                archive.addfile(member)
            else:
                member.size = len(file.data)
                archive.addfile(member, io.BytesIO(file.data))
    return buffer.getvalue()


def unpack(data: bytes) -> dict[str, File]:
    """The tree in an archive that is ours, or the lab owner's. Nothing is written to the host."""
    tree = {}
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        for member in archive:
            if member.issym():
                tree[os.path.normpath(member.name)] = File(os.fsencode(member.linkname), link=True)
            elif content := archive.extractfile(member):
                tree[os.path.normpath(member.name)] = File(content.read(), bool(member.mode & 0o100))
    return tree


def digest(*parts: object) -> str:
    """A short hash of JSON-like values, which may hold bytes and trees. A text file hashes alike with LF and CRLF."""
    return _digest(parts, lambda data: with_lf(data) if is_crlf_text(data) else data)


def exact_digest(*parts: object) -> str:
    """A `digest` that sees every byte, for a name under which files, or what was made of them, are kept."""
    return _digest(parts, lambda data: data)


def _digest(parts: object, hashed: Callable[[bytes], bytes]) -> str:
    def encode(value: object) -> str:
        return hashlib.sha256(hashed(value)).hexdigest() if isinstance(value, bytes) else str(value)

    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=encode).encode()).hexdigest()[:16]


def write_atomically(path: Path, data: bytes | str) -> None:
    with replacing(path) as file:
        file.write(data.encode(errors="replace") if isinstance(data, str) else data)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """After a crash or a full disk, `path` holds its old content or its new content, whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def append_line(path: Path, fields: Mapping[str, object]) -> None:
    """Add to a journal. Each entry starts a line, so one that a crash cut short spoils no other."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="ascii") as file:
        file.write(f"\n{json.dumps(fields)}")


def read_lines(path: Path) -> list[dict[str, Any]]:
    entries = []
    for line in path.read_bytes().splitlines() if path.is_file() else ():
        with contextlib.suppress(ValueError):
            entries.append(json.loads(line))
    return entries


def user_cache() -> Path:
    """Where labs on one machine share build locks and what was read back from images."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cohortlab"


def with_lf(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n")


def may_have_crlf(data: bytes) -> bool:
    return b"\0" not in data and b"\r\n" in data


def is_crlf_text(data: bytes) -> bool:
    """UTF-8 text in which every line ends with CRLF, as in a file that git has converted."""
    if not (may_have_crlf(data) and data.count(b"\r") == data.count(b"\r\n") == data.count(b"\n")):
        return False
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def is_script(name: str, data: bytes) -> bool:
    """With CRLF, one could not run in a container."""
    return data.startswith(b"#!") or name.endswith(SCRIPT_ENDINGS)


def converted_by_git(folder: Path) -> set[str]:
    """The files under `folder` that have LF in git and CRLF here, unless .gitattributes asks for them as they are.

    The settings are no guide, since the git that made the checkout may have had others.
    """
    import subprocess

    try:
        listed = subprocess.run(["git", "ls-files", "--eol", "-z"], cwd=folder, capture_output=True).stdout
    except FileNotFoundError:
        return set()
    entries = (os.fsdecode(entry).partition("\t") for entry in listed.split(b"\0"))
    return {name for ends, _, name in entries if re.match(r"i/lf +w/crlf +attr/(?!-text|.*eol=crlf)", ends)}
