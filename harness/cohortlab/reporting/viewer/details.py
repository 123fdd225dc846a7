"""What a trial's page shows only when asked: its checks' output, its changes to the workspace, and its transcript."""

import difflib
import json
import tarfile
from collections.abc import Iterator

from cohortlab.errors import LabError, UnusableWork
from cohortlab.grading.evidence import GENERATED, MAX_FILE_BYTES, Submission, is_built
from cohortlab.history.database import Row
from cohortlab.results.records import TrialRecord
from cohortlab.results.run_folder import RunFolder
from cohortlab.results.transcript import Transcript
from cohortlab.sandbox import snapshot

MOST_CHARACTERS = 100_000  # of one message, result or diff
MOST_FILES = 200


def details_of(run: RunFolder, trial: TrialRecord) -> Row:
    """The diff and the transcript are None where their files are gone, damaged or on another machine."""
    found: Row = {"detail": trial.detail, "output": [check.detail for check in trial.checks]}
    found |= {"transcript": None, "diff": None}
    folder = run.trial(trial)
    if trial.artifacts and folder.path.resolve().is_relative_to(run.path.parent.resolve()):
        try:
            found["transcript"] = list(_steps(Transcript.load(folder.transcript)))
            found["diff"] = _diff(Submission(*run.work_of(trial)))
        except OSError, ValueError, KeyError, tarfile.TarError, UnusableWork, LabError:
            pass
    return found


def _steps(transcript: Transcript) -> Iterator[Row]:
    uses = iter(transcript.tool_calls)
    for step in transcript.document["steps"]:
        if step["message"]:
            yield {"who": "Prompt" if step["source"] == "user" else "Agent", "text": _cut(step["message"])}
        for _, use in zip(step.get("tool_calls", ()), uses, strict=False):
            given = use.command or "\n".join(f"{name}: {_plain(value)}" for name, value in use.arguments.items())
            yield {"tool": use.name, "text": _cut(given), "result": _cut(use.result or ""), "failed": use.failed}


def _plain(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _diff(submission: Submission) -> list[Row]:
    """Against the starting state. What tools generate, and what the context put there, is left out."""
    start = {path: file for path, file in submission.before.items() if GENERATED.isdisjoint(path.split("/"))}
    given = {file.data for file in submission.context_files.values() if file.data}
    changed: list[Row] = []
    with snapshot.opened(submission.folder.snapshot) as files:
        paths = set(files.paths)
        # What was built comes last, so that it crowds out nothing that the agent wrote.
        for path in sorted(paths, key=lambda path: (is_built(path, paths), path)):
            if len(changed) == MOST_FILES:
                return [*changed, {"path": f"Only the first {MOST_FILES} files are shown", "how": "cut", "lines": ""}]
            if GENERATED.isdisjoint(path.split("/")):
                before, (size, content) = start.pop(path, None), files.open(path, links_inside=False)
                readable = size <= MAX_FILE_BYTES or (before and size == len(before.data))
                data = content.read() if content and readable else None
                if before and (before.data == data or (before.link and not content)):
                    continue
                if before or data not in given:
                    how = "changed" if before else "added"
                    changed.append(_change(path, how, before.data if before else b"", data))
    changed += [_change(path, "removed", file.data, b"") for path, file in start.items()]
    return sorted(changed, key=lambda change: change["path"])


def _change(path: str, how: str, old: bytes, new: bytes | None) -> Row:
    if new is None or b"\0" in old + new or max(len(old), len(new)) > MAX_FILE_BYTES:
        return {"path": path, "how": f"{how}; binary, large or a link", "lines": ""}
    sides = (data.decode(errors="replace").splitlines() for data in (old, new))
    lines = list(difflib.unified_diff(next(sides), next(sides), lineterm=""))[2:]
    return {"path": path, "how": how, "lines": _cut("\n".join(lines))}


def _cut(text: str) -> str:
    extra = len(text) - MOST_CHARACTERS
    half = MOST_CHARACTERS // 2
    return f"{text[:half]}\n[{extra:,} characters are left out]\n{text[-half:]}" if extra > 0 else text
