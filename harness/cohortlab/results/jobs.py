"""What each weekly job has done so far. It is kept beside the results, and out of git."""

import datetime
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import AwareDatetime, BaseModel

from cohortlab.files import write_atomically
from cohortlab.lab.parsing import read_model
from cohortlab.lab.root import results_folder
from cohortlab.results.records import Side

SIDES: tuple[Side, Side] = ("pinned", "latest")
ANSWERS = "answers"  # among a job's causes, the key of those that broke right answers on `latest`


def state_folder(root: Path) -> Path:
    return results_folder(root) / ".weekly"


class Job(BaseModel):
    started_at: AwareDatetime
    rehearsal: bool = False
    cohort: str | None = None  # the pinned one, which must not change if a newer one appears before a resume
    budget_usd: float | None = None  # from --budget, which must still hold when the scheduler resumes the job
    starts: int = 0
    done: list[str] = []  # the steps that a resume need not take again
    causes: dict[str, list[str]] = {}  # what bisect found to break saved work, in words, by `BEFORE AFTER`
    unnarrowed: dict[str, list[str]] = {}  # those among them that name no cause
    images_used: list[str] = []
    images_made: list[str] = []
    verdict: str | None = None  # None until it ends

    @property
    def name(self) -> str:
        return f"weekly-{self.started_at.astimezone(datetime.UTC):%Y%m%d-%H%M%S}"

    def run(self, side: Side) -> str:
        return f"{self.name}-{side}"

    def save(self, root: Path) -> None:
        write_atomically(state_folder(root) / f"{self.name}.json", self.model_dump_json(indent=1))


def find_job(root: Path, name: str) -> Job | None:
    file = state_folder(root) / f"{name}.json"
    return read_model(file, Job) if file.is_file() else None


def all_jobs(root: Path, rehearsal: bool) -> list[Job]:
    """Oldest first. Rehearsals have a history of their own, so that one never stands in for a week's measurement."""
    jobs = (read_model(file, Job) for file in sorted(state_folder(root).glob("weekly-*.json")))
    return [job for job in jobs if job.rehearsal == rehearsal]


@contextmanager
def only_job(root: Path) -> Iterator[bool]:
    """Whether this process is the lab's only job. The lock ends with the process, however that ends."""
    from filelock import FileLock, Timeout

    if not (ignore := state_folder(root) / ".gitignore").exists():
        write_atomically(ignore, "*\n")
    lock = FileLock(state_folder(root) / "lock", timeout=0)
    with suppress(Timeout):
        lock.acquire()
    try:
        yield lock.is_locked
    finally:
        lock.release()
