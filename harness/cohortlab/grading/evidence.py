"""What static checks may see: the agent's changes to the workspace, and its commands.

Comments, prose, starting files, skill files and tool results earn no credit and no blame.
"""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Literal

from cohortlab.files import File, Tree
from cohortlab.grading.code import lexer_for_file, without_comments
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
MAX_FILE_BYTES = 2**20  # a larger file is data; only its path is seen
MAX_TOTAL_BYTES = 32 * 2**20


class Evidence:
    def __init__(self, archive: Path, transcript: Transcript, start: Tree, context_files: Iterable[File]) -> None:
        self.transcript = transcript
        self._start = start
        self._written: dict[str, bytes] = {}
        given = {file.data for file in (*start.values(), *context_files) if file.data}
        size = 0
        for path, length, content in workspace_files(archive):
            if GENERATED.isdisjoint(path.split("/")):
                before = start.get(path)
                wanted = length <= MAX_FILE_BYTES or (before and length == len(before.data))
                data = content.read() if content and wanted else b""
                if data not in given and not (before and (before.link or before.data == data)):
                    self._written[path] = data if length <= MAX_FILE_BYTES and b"\0" not in data else b""
                    if (size := size + len(self._written[path])) > MAX_TOTAL_BYTES:
                        raise SnapshotTooLarge(f"the agent wrote more than {MAX_TOTAL_BYTES >> 20} MB of text")

    @property
    def exists(self) -> bool:
        return bool(self._written or self.transcript.commands or self.transcript.reply)

    @cached_property
    def _changes(self) -> dict[str, tuple[str, bool]]:
        """For each written file, the lines that are new in it, and whether it is code."""
        changes = {}
        for path, data in sorted(self._written.items()):
            before = self._start[path].data if path in self._start else b""
            old, new = (each.decode("utf-8-sig", errors="replace") for each in (before, data))
            if lexer := lexer_for_file(path, new):
                old, new = without_comments(old, lexer), without_comments(new, lexer)
            changes[path] = (_added_lines(old, new), lexer is not None)
        return changes

    @cached_property
    def added(self) -> dict[str, str]:
        return {path: lines for path, (lines, _) in self._changes.items()}

    @cached_property
    def _texts(self) -> dict[Scope, str]:
        files = "\n".join(f"{path}\n{lines if is_code else ''}" for path, (lines, is_code) in self._changes.items())
        commands = "\n".join(map(what_ran, self.transcript.commands))
        return {"files": files, "commands": commands, "code": f"{files}\n{commands}"}

    def text(self, scope: Scope) -> str:
        return self.transcript.reply if scope == "reply" else self._texts[scope]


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
