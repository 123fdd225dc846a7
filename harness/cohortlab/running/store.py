"""A run's folder. Each trial is written as it ends, and results.json is put together from them."""

import contextlib
import datetime
import itertools
import re
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from cohortlab.errors import CohortlabError, InfraError, LabError, disk_fault
from cohortlab.files import Tree, pack, write_atomically, write_tree
from cohortlab.history.records import RunRecord, TrialRecord

RESERVE_PER_TRIAL = 4096  # bytes set aside, so that results.json can still be written on a full disk


def run_folder(results: Path, name: str | None, kind: str, existing: bool = False) -> Path:
    """Without a name, a run is named after its kind and its start."""
    if name is None:
        return results / f"{kind}-{datetime.datetime.now(datetime.UTC):%Y%m%d-%H%M%S}"
    if not re.fullmatch(r"\w[\w.@+-]{0,99}", name):
        raise LabError(f"'{name}' cannot name a run. Use up to 100 letters, digits and . _ - + @")
    if name.startswith("swap-") and not (results / name).exists():
        raise LabError(f"'{name}' cannot name a run: swap- marks those of bisect, which stay out of trends.")
    if (results / name / "results.json").exists() and not existing:
        raise LabError(f"The run '{name}' exists. Add --skip-existing to finish it, or choose another name.")
    if not (results / name / "results.json").exists() and any((results / name).glob("trials/*")):
        raise LabError(
            f"{results / name}: holds the trials of an earlier run, whose results.json is gone. "
            "Restore that file, remove the folder, or choose another name."
        )
    return results / name


@contextlib.contextmanager
def claimed(folder: Path, named: bool) -> Iterator[Path]:
    """The folder, for this process alone. Unnamed runs that start in one second get a number after their name."""
    for number in itertools.count(1):
        candidate = folder if number == 1 else folder.with_name(f"{folder.name}-{number}")
        lock = FileLock(candidate / ".lock", timeout=0)
        try:
            candidate.mkdir(parents=True, exist_ok=named)
            lock.acquire()
            break
        except FileExistsError:
            continue
        except Timeout:
            raise LabError(f"The run '{folder.name}' is under way in another process.") from None
    try:
        yield candidate
    finally:
        (candidate / ".lock").unlink(missing_ok=True)
        lock.release()
        with contextlib.suppress(OSError):
            candidate.rmdir()  # if nothing came of it


class RunStore:
    def __init__(self, folder: Path, header: RunRecord, rehearsal: bool, earlier: Iterable[TrialRecord] = ()) -> None:
        self.folder, self.header = folder, header
        self._trials: dict[str, tuple[str | None, str]] = {}
        self._next_write = 0.0
        self._reserve = folder / ".reserve"
        for record in earlier:
            self._remember(record)
        write_atomically(folder / ".gitignore", "*\n" if rehearsal else "*\n!results.json\n!.gitignore\n")
        self._reserve.write_bytes(bytes(2**18 + RESERVE_PER_TRIAL * (header.planned or 0)))
        self.write()

    @property
    def reasons(self) -> Counter[str]:
        """Why trials have no grade."""
        return Counter(reason for reason, _ in self._trials.values() if reason)

    @property
    def size(self) -> int:
        return len(self._trials)

    def records(self) -> list[TrialRecord]:
        return [TrialRecord.model_validate_json(text) for _, text in self._trials.values()]

    def keep_lock(self, path: str, files: Tree) -> None:
        write_tree(self.folder / "inputs" / "locks" / path, files)

    def keep_files(self, name: str, files: Tree) -> None:
        """A starting state or a context, as an archive, so that its links stay harmless."""
        if files and not (archive := self.folder / "inputs" / f"{name}.tar").exists():
            write_atomically(archive, pack(files))

    def add(self, record: TrialRecord, flush: bool = True) -> InfraError | None:
        """Returns the fault if the disk is full. The record is then still written by `finish`."""
        text = self._remember(record)
        try:
            if record.started_at and self.header.kind == "run":
                write_atomically(self.folder / str(record.artifacts) / "trial.json", text)
            if flush and time.monotonic() >= self._next_write:
                self.write()
        except OSError as error:
            if not (fault := disk_fault(error)):
                raise
            return fault
        return None

    def _remember(self, record: TrialRecord) -> str:
        text = record.model_dump_json()
        self._trials[record.trial_id] = (record.reason, text)
        return text

    def finish(self) -> None:
        self._reserve.unlink(missing_ok=True)
        self.header = self.header.model_copy(update={"finished_at": datetime.datetime.now(datetime.UTC)})
        try:
            self.write()
        except OSError as error:
            resume = f"`cohortlab run --run {self.folder.name} --skip-existing`"
            raise CohortlabError(f"results.json could not be written: {error.strerror}. Then run {resume}.") from None

    def write(self) -> None:
        """A trial to a line, which keeps diffs readable. Rewriting takes a fiftieth of a run's time at most."""
        began = time.monotonic()
        header = self.header.model_dump_json(exclude={"trials"})
        trials = ",\n".join(text for _, text in self._trials.values())
        write_atomically(self.folder / "results.json", f'{header[:-1]},"trials":[\n{trials}\n]}}\n')
        self._next_write = time.monotonic() + 50 * (time.monotonic() - began)
