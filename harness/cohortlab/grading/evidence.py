"""What static checks and the judge may see: the agent's changes to the workspace, and its commands.

Comments, prose, starting files, skill files and tool results earn no credit and no blame, unless a check names them.
"""

import fnmatch
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from cohortlab.files import File, Tree, subtree, unpack
from cohortlab.grading.code import Source, is_notebook, read_source
from cohortlab.grading.commands import what_ran
from cohortlab.lab.packages import ECOSYSTEMS
from cohortlab.results.transcript import Transcript
from cohortlab.results.trial_folder import TrialFolder
from cohortlab.sandbox import snapshot
from cohortlab.sandbox.container import WORKSPACE
from cohortlab.sandbox.snapshot import MAX_READ_BYTES, Snapshot, SnapshotTooLarge

Scope = Literal["code", "files", "commands", "reply"]
SCOPES: dict[Scope, str] = {
    "code": "the agent's files and commands",
    "files": "the agent's files",
    "commands": "the agent's commands",
    "reply": "the agent's reply",
}
# Made by tools, not written by the agent.
GENERATED = frozenset({".git", ".next", ".cache", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".ipynb_checkpoints"})
GENERATED |= {name for each in ECOSYSTEMS.values() for name in each.generated.split()}
BUILT = "dist"  # a build's output where one of these is beside it, and otherwise a folder like any other
PROJECT_FILES = ("package.json", "pyproject.toml", "setup.py", "tsconfig.json")
# Beside the files that have no lexer:
DATA = (".json", ".jsonl", ".ndjson", ".geojson", ".xml", ".svg", ".html", ".yaml", ".yml")
PATH_IN_PROSE = re.compile(r"(?:/workspace/|\./)?([\w./@+-]+)")
MAX_FILE_BYTES = 2**20  # a larger file is data; only its path is seen
MAX_NOTEBOOK_BYTES = 64 * 2**20  # its outputs may hold pictures
MAX_TOTAL_BYTES = 32 * 2**20  # of code, and again of data


class Evidence:
    """Making one reads all of the agent's code, which can take many seconds, so do it in a thread."""

    def __init__(self, archive: Path, transcript: Transcript, start: Tree, context_files: Iterable[File]) -> None:
        self.transcript, self._archive = transcript, archive
        self.added: dict[str, str] = {}  # for each written file, the lines that are new in it
        self.prose: set[str] = set()  # those among them that are not code
        # The other files that the agent made or changed, each with its content at the start: copies, links, large
        # files and what tools generated. They are read only for a check that names them.
        self._unread: dict[str, bytes] = {}
        self._asked_for = {word.rstrip(".") for word in PATH_IN_PROSE.findall(transcript.prompt)}
        with snapshot.opened(archive) as files:
            sources = self._read(files, start, {file.data for file in (*start.values(), *context_files) if file.data})
        for path, source in sorted(sources.items()):
            before = read_source(path, start[path].data).text if path in start and source.parts else ""
            self.added[path] = _added_lines(before, source.text)
            if not source.lexer:
                self.prose.add(path)
        code = "\n".join(f"{path}\n{'' if path in self.prose else text}" for path, text in self.added.items())
        self._texts = {
            "files": code,
            "commands": "\n".join(map(what_ran, transcript.commands)),
            "reply": transcript.reply,
        }

    @property
    def exists(self) -> bool:
        return bool(self.named("*") or self.transcript.commands or self.transcript.reply)

    def text(self, scope: Scope) -> str:
        return f"{self._texts['files']}\n{self._texts['commands']}" if scope == "code" else self._texts[scope]

    def is_asked_for(self, path: str) -> bool:
        """Whether the task names this file."""
        return path in self._asked_for

    def named(self, glob: str) -> list[str]:
        """The files that the agent made or changed. Those that tools generate count where the glob says their name."""
        globs = {glob.removeprefix("./"), glob.replace("**/", "")}
        hidden = (GENERATED | {BUILT}) - set(glob.split("/"))
        unread = (
            path for path in self._unread if hidden.isdisjoint(parts := path.split("/")) or _is_spelt(parts, glob)
        )
        paths = (*self.added, *unread)
        return [path for path in dict.fromkeys(paths) if any(fnmatch.fnmatchcase(path, each) for each in globs)]

    def contents(self, paths: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        """Each of these files as the agent left it, comments and all."""
        with snapshot.opened(self._archive) as files:
            for path in paths:
                yield path, content.read(MAX_READ_BYTES) if (content := files.open(path)[1]) else b""

    def added_to(self, glob: str) -> Iterator[str]:
        """The lines that are new in each such file, without comments and blank lines."""
        paths = self.named(glob)
        yield from (self.added[path] for path in paths if path not in self._unread)
        if unread := [path for path in paths if path in self._unread]:
            for path, data in self.contents(unread):
                old, new = _text(path, self._unread[path]), _text(path, data)
                yield _added_lines(old, new) if old else new.replace("\r\n", "\n")

    def _read(self, files: Snapshot, start: Tree, given: set[bytes]) -> dict[str, Source]:
        sources: dict[str, Source] = {}
        sizes, paths = Counter[bool](), set(files.paths)

        def take(path: str, is_own: bool) -> None:
            length, content = files.open(path, links_inside=False)
            before = start.get(path)
            fits = is_own and length <= (MAX_NOTEBOOK_BYTES if is_notebook(path) else MAX_FILE_BYTES)
            data = content.read() if content and (fits or (before and length == len(before.data))) else b""
            if before and (not content if before.link else before.data == data and length == len(data)):
                return
            source = read_source(path, data if fits else b"")
            is_data = not source.lexer or path.endswith(DATA)
            is_own = is_own and (data not in given or self.is_asked_for(path))
            sizes[is_data] += sum(map(len, source.parts)) * is_own
            if sizes[False] > MAX_TOTAL_BYTES:
                raise SnapshotTooLarge(f"the agent wrote more than {MAX_TOTAL_BYTES >> 20} MB of text as code")
            is_read = bool(is_own and fits and content) and sizes[is_data] <= MAX_TOTAL_BYTES
            if is_own:
                sources[path] = source if is_read else Source([], None)
            if not is_read:
                self._unread[path] = before.data if before and not before.link else b""

        names = Counter(path.rpartition("/")[2] for path in paths)  # a name that one file has will do for its path
        self._asked_for |= {
            path for path in paths if names[name := path.rpartition("/")[2]] == 1 and name in self._asked_for
        }
        built = {path for path in paths if is_built(path, paths) and not self.is_asked_for(path)}
        for path in sorted(paths - built, key=lambda path: (path.count("/"), path)):  # dumps of data lie deeper
            take(path, GENERATED.isdisjoint(path.split("/")))
        has_source = any(
            source.lexer and not path.endswith((*DATA, *PROJECT_FILES)) for path, source in sources.items()
        )
        for path in sorted(built):
            take(path, not has_source and GENERATED.isdisjoint(path.split("/")))
        return sources


def _is_spelt(parts: list[str], glob: str) -> bool:
    """Whether the glob says this file's own name. That does not reach into an installed package."""
    return glob.endswith(parts[-1]) and GENERATED.isdisjoint(parts)


def is_built(path: str, paths: set[str]) -> bool:
    """Whether it looks like a build's output, in a workspace that has these paths."""
    project, found, _ = f"/{path}".partition(f"/{BUILT}/")
    return bool(found) and any(f"{project}/{name}"[1:] in paths for name in PROJECT_FILES)


def _text(path: str, data: bytes) -> str:
    """Comments go, except from a file that is too large to be read as code."""
    source = read_source(path, data)
    return source.text if len(data) <= MAX_FILE_BYTES else "\n".join(source.parts)


def _added_lines(old: str, new: str) -> str:
    """A line that was only moved or indented is not new."""
    unchanged = Counter(line.strip() for line in old.splitlines())
    added = []
    for line in new.splitlines():
        if unchanged[line.strip()] > 0:
            unchanged[line.strip()] -= 1
        elif line.strip():
            added.append(line.rstrip())
    return "\n".join(added)


@dataclass(frozen=True)
class Submission:
    """What an agent left, and what it was given."""

    folder: TrialFolder
    start: Tree
    context_files: Tree
    remote: Tree

    @cached_property
    def transcript(self) -> Transcript:
        return Transcript.load(self.folder.transcript)

    @property
    def before(self) -> Tree:
        """The workspace as the agent met it: the starting state, over any files that the image had there."""
        image = self.folder.image_files
        own = subtree(unpack(image.read_bytes()), WORKSPACE.lstrip("/")) if image.is_file() else {}
        return {**own, **self.start}

    def evidence(self) -> Evidence:
        return Evidence(self.folder.snapshot, self.transcript, self.before, self.context_files.values())
