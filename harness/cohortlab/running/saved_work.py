"""A trial's saved work, and the hash that ties it to its record."""

import hashlib
from pathlib import Path

from cohortlab.errors import LabError
from cohortlab.files import digest
from cohortlab.history.records import TrialRecord


def work_hash(folder: Path) -> str:
    """Of all in a trial's folder that a grade is made from. It reads the whole snapshot, so use a thread."""
    hashes = {}
    for path in (folder / "snapshot.tar", folder / "transcript.json", folder / "image.tar", *folder.glob("services/*")):
        if path.is_file():
            with path.open("rb") as file:
                hashes[path.relative_to(folder).as_posix()] = hashlib.file_digest(file, "sha256").hexdigest()
    return digest(hashes)


def require_own_work(folder: Path, record: TrialRecord) -> None:
    """Refuse files that are another trial's, or that have changed. A record with no hash is known by its start."""
    if (file := folder / "work.json").is_file() and not _is_about(file, record):
        problem = "holds another trial's work than its record is about, or its work.json is damaged"
    elif record.snapshot_hash and record.snapshot_hash != work_hash(folder):
        problem = "its snapshot, transcript or services' state has changed since the agent left it"
    else:
        return
    raise LabError(f"{folder}: {problem}. Restore the folder from the machine that ran it, or start a new run.")


def _is_about(file: Path, record: TrialRecord) -> bool:
    try:
        saved = TrialRecord.model_validate_json(file.read_bytes())
    except ValueError:
        return False
    return (saved.trial_id, saved.started_at) == (record.trial_id, record.started_at)
