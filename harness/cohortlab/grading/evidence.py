"""What static checks may see: the agent's changes to the workspace, and its commands.

Comments, prose, starting files, skill files and tool results earn no credit and no blame.
"""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from cohortlab.files import File, Tree
from cohortlab.grading.code import Source, is_notebook, read_source
from cohortlab.grading.commands import what_ran
from cohortlab.sandbox.snapshot import SnapshotTooLarge, workspace_files
from cohortlab.transcript import Transcript

Scope = Literal["code", "files", "commands", "reply"]
SCOPES: dict[Scope, str] = {
    "code": "the agent's files and commands",
    "files": "the agent's files",
    "commands": "the agent's commands",
    "reply": "the agent's reply",
}
# Made by tools, not written by the agent.
GENERATED = frozenset({".git", "node_modules", "__pycache__", ".venv", "venv", "site-packages", ".next", ".cache"})
GENERATED |= {".pytest_cache", ".mypy_cache", ".ruff_cache", "dist", "package-lock.json", "uv.lock"}
GENERATED |= {"pnpm-lock.yaml", ".ipynb_checkpoints"}
MAX_FILE_BYTES = 2**20  # a larger file is data; only its path is seen
MAX_NOTEBOOK_BYTES = 64 * 2**20  # its outputs may hold pictures
MAX_TOTAL_BYTES = 32 * 2**20


class Evidence:
    """Making one reads all of the agent's code, which can take many seconds, so do it in a thread."""

    def __init__(self, archive: Path, transcript: Transcript, start: Tree, context_files: Iterable[File]) -> None:
        self.transcript = transcript
        self.added: dict[str, str] = {}  # for each written file, the lines that are new in it
        shown = []
        for path, source in sorted(_written(archive, start, context_files).items()):
            before = read_source(path, start[path].data).text if path in start and source.parts else ""
            self.added[path] = _added_lines(before, source.text)
            shown.append(f"{path}\n{self.added[path] if source.lexer else ''}")
        files, commands = "\n".join(shown), "\n".join(map(what_ran, transcript.commands))
        self._texts = {"files": files, "commands": commands, "code": f"{files}\n{commands}", "reply": transcript.reply}

    @property
    def exists(self) -> bool:
        return bool(self.added or self.transcript.commands or self.transcript.reply)

    def text(self, scope: Scope) -> str:
        return self._texts[scope]


def _written(archive: Path, start: Tree, context_files: Iterable[File]) -> dict[str, Source]:
    given = {file.data for file in (*start.values(), *context_files) if file.data}
    written, size = {}, 0
    for path, length, content in workspace_files(archive):
        if not GENERATED.isdisjoint(path.split("/")):
            continue
        before, fits = start.get(path), length <= (MAX_NOTEBOOK_BYTES if is_notebook(path) else MAX_FILE_BYTES)
        data = content.read() if content and (fits or (before and length == len(before.data))) else b""
        if data not in given and not (before and (before.link or before.data == data)):
            written[path] = read_source(path, data if fits else b"")
            if (size := size + sum(map(len, written[path].parts))) > MAX_TOTAL_BYTES:
                raise SnapshotTooLarge(f"the agent wrote more than {MAX_TOTAL_BYTES >> 20} MB of text")
    return written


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
