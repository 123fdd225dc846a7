"""What one trial keeps on disk, so that a kill loses neither its spend nor its work."""

import contextlib
import dataclasses
import hashlib
import json
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cohortlab.errors import LabError, Reason
from cohortlab.files import append_line, digest, read_lines

if TYPE_CHECKING:  # a status does without pydantic, which is slow to load
    from cohortlab.results.records import TrialRecord

JOURNALS = ("calls.jsonl", "attempts.jsonl")
TOKEN_COUNTS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


@dataclass(frozen=True)
class Call:
    """One request to a provider. Its input tokens include the cached ones."""

    model: str
    status: int | None
    fault: str | None = None
    complete: bool = False
    estimated: bool = False
    cost_usd: float | None = 0
    input_tokens: int | None = 0
    output_tokens: int | None = 0
    cache_read_tokens: int | None = 0
    cache_write_tokens: int | None = 0
    role: str = "agent"  # or `app` for code under test, or `judge`
    attempt: int = 1
    refused: bool = False  # the model declined, or the provider's filter stopped it

    @classmethod
    def unmetered(cls, model: str, fault: str | None = None) -> Call:
        """An answer or a fault from a provider whose usage cannot be read."""
        unknown: dict[str, Any] = dict.fromkeys(("cost_usd", *TOKEN_COUNTS))
        return cls(model, None if fault else 200, fault, complete=not fault, **unknown)

    @property
    def tokens(self) -> int:
        """Those that are known."""
        return (self.input_tokens or 0) + (self.output_tokens or 0)


def _file(name: str) -> Any:
    return property(lambda folder: folder.path / name)


class TrialFolder:
    snapshot: Path = _file("snapshot.tar")
    image_files: Path = _file("image.tar")  # what the image's own steps left in the workspace
    services: Path = _file("services")  # each one's saved state, by its name
    transcript: Path = _file("transcript.json")
    stdout: Path = _file("stdout.log")
    stderr: Path = _file("stderr.log")
    verdicts: Path = _file("judge.jsonl")
    requests: Path = _file("requests")
    debug_page: Path = _file("debug.md")
    work_file: Path = _file("work.json")  # its record before grading, written once the snapshot is whole
    record_file: Path = _file("trial.json")

    def __init__(self, path: Path) -> None:
        self.path = path

    @cached_property
    def calls(self) -> list[Call]:
        return [Call(**fields) for fields in read_lines(self.path / JOURNALS[0])]

    @cached_property
    def reasons(self) -> list[str]:
        """Why each earlier attempt ended."""
        return [str(line["reason"]) for line in read_lines(self.path / JOURNALS[1])]

    @property
    def attempt(self) -> int:
        return len(self.reasons) + 1

    def charge(self, role: str, call: Call) -> None:
        self.calls.append(dataclasses.replace(call, role=role, attempt=self.attempt))
        append_line(self.path / JOURNALS[0], dataclasses.asdict(self.calls[-1]))

    def begin_attempt(self, after: Reason | None) -> None:
        """Set aside what an earlier attempt left, which ended with `after` or in an earlier process."""
        own = (self.snapshot, self.services, self.transcript, self.stdout, self.stderr, self.requests, self.record_file)
        left = [path for path in own if path.exists()]
        if after or left or any(call.attempt == self.attempt for call in self.calls):
            reason, aside = after or self._stored_reason(), self.path / f"attempt-{self.attempt}"
            for path in left:
                aside.mkdir(exist_ok=True)
                path.replace(aside / path.name)
            self.reasons.append(reason)
            append_line(self.path / JOURNALS[1], {"reason": reason})
        self.path.mkdir(parents=True, exist_ok=True)

    def _stored_reason(self) -> str:
        with contextlib.suppress(OSError, ValueError):
            return str(json.loads(self.record_file.read_bytes())["reason"])
        return Reason.INTERRUPTED

    def saved_work(self) -> TrialRecord | None:
        """The record of an attempt whose snapshot is whole. Such a trial is only ever graded, never paid for again."""
        return _read(self.work_file)

    def record(self) -> TrialRecord | None:
        return _read(self.record_file)

    @property
    def has_work(self) -> bool:
        return self.work_file.is_file() and self.snapshot.is_file()

    def work_hash(self) -> str:
        """Of all that a grade is made from. It reads the whole snapshot, so use a thread."""
        hashes = {}
        for path in filter(Path.is_file, (self.snapshot, self.transcript, self.image_files, *self.services.glob("*"))):
            with path.open("rb") as file:
                hashes[path.relative_to(self.path).as_posix()] = hashlib.file_digest(file, "sha256").hexdigest()
        return digest(hashes)

    def require_work_of(self, record: TrialRecord) -> None:
        """Refuse files that are another trial's, or that have changed. A record with no hash is known by its start."""
        if not self._is_about(record):
            problem = "holds another trial's work than its record is about, or its work.json is damaged"
        elif record.snapshot_hash and record.snapshot_hash != self.work_hash():
            problem = "its snapshot, transcript or services' state has changed since the agent left it"
        else:
            return
        raise LabError(f"{self.path}: {problem}. Restore the folder from the machine that ran it, or start a new run.")

    def _is_about(self, record: TrialRecord) -> bool:
        with contextlib.suppress(LabError):
            saved = self.saved_work() or record
            return (saved.trial_id, saved.started_at) == (record.trial_id, record.started_at)
        return False

    def discard_work(self) -> None:
        self.snapshot.unlink()
        shutil.rmtree(self.services, ignore_errors=True)

    def sizes(self) -> dict[str, int]:
        """Of its files, in an order that is safe to copy them in: the one that marks its work as saved comes last."""
        files = sorted(filter(Path.is_file, self.path.rglob("*")), key=lambda file: file == self.work_file)
        return {file.relative_to(self.path).as_posix(): file.stat().st_size for file in files}


def _read(file: Path) -> TrialRecord | None:
    from cohortlab.results.records import TrialRecord

    try:
        return TrialRecord.model_validate_json(file.read_bytes()) if file.is_file() else None
    except ValueError:
        raise LabError(f"{file}: is damaged. Restore it, or remove its folder to have that trial run again.") from None
