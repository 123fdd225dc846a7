"""What one trial keeps on disk, so that a kill loses neither its spend nor its work."""

import contextlib
import dataclasses
import json
from pathlib import Path

from cohortlab.errors import Reason
from cohortlab.files import append_line, read_lines, write_atomically
from cohortlab.gateway import ledger
from cohortlab.history.records import EarlierAttempt, Grade, TrialRecord

JOURNALS = ("calls.jsonl", "attempts.jsonl")
OF_AN_ATTEMPT = ("snapshot.tar", "services", "transcript.json", "stdout.log", "stderr.log", "requests", "trial.json")


def read_calls(path: Path) -> list[ledger.Call]:
    return [ledger.Call(**fields) for fields in read_lines(path)]


class TrialFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.calls = read_calls(path / "calls.jsonl")
        self.reasons = [str(line["reason"]) for line in read_lines(path / "attempts.jsonl")]

    @property
    def attempt(self) -> int:
        return len(self.reasons) + 1

    def charge(self, role: str, call: ledger.Call) -> None:
        self.calls.append(dataclasses.replace(call, role=role, attempt=self.attempt))
        append_line(self.path / "calls.jsonl", dataclasses.asdict(self.calls[-1]))

    def begin_attempt(self, after: Reason | None) -> None:
        """Set aside what an earlier attempt left, which ended with `after` or in an earlier process."""
        left = [self.path / name for name in OF_AN_ATTEMPT if (self.path / name).exists()]
        if after or left or any(call.attempt == self.attempt for call in self.calls):
            reason = after or self._stored_reason()
            for path in left:
                (self.path / f"attempt-{self.attempt}").mkdir(exist_ok=True)
                path.replace(self.path / f"attempt-{self.attempt}" / path.name)
            append_line(self.path / "attempts.jsonl", {"reason": reason})
            self.reasons.append(reason)
        self.path.mkdir(parents=True, exist_ok=True)

    def _stored_reason(self) -> str:
        with contextlib.suppress(OSError, ValueError):
            return str(json.loads((self.path / "trial.json").read_bytes())["reason"])
        return Reason.INTERRUPTED

    def saved_work(self) -> TrialRecord | None:
        """The record of an attempt whose snapshot is whole. Such a trial is only ever graded, never paid for again."""
        file = self.path / "work.json"
        return TrialRecord.model_validate_json(file.read_bytes()) if file.is_file() else None

    def save_work(self, record: TrialRecord) -> None:
        write_atomically(self.path / "work.json", record.model_dump_json())

    def settle(self, work: TrialRecord, grade: Grade, reason: Reason | None = None) -> TrialRecord:
        """The trial's record, with the cost of every attempt."""
        earlier = [
            EarlierAttempt(
                reason=why, cost_usd=ledger.total([call for call in self.calls if call.attempt == number]).cost_usd
            )
            for number, why in enumerate(self.reasons, 1)
        ]
        fields = {**dict(work), **dict(grade), **dict(ledger.total(self.calls, self.attempt))}
        return TrialRecord.model_validate(
            fields | {"judge_cost_usd": self.cost_of("judge"), "earlier_attempts": earlier, "reason": reason}
        )

    def cost_of(self, role: str) -> float | None:
        return ledger.total([call for call in self.calls if call.role == role]).cost_usd
