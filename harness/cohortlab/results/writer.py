"""Writing a run as it goes. Each trial is stored as it ends, and results.json is put together from them."""

import datetime
import time

from cohortlab.errors import CohortlabError, InfraError, disk_fault
from cohortlab.files import write_atomically
from cohortlab.results.records import RunRecord, TrialRecord
from cohortlab.results.run_folder import RunFolder

RESERVE_PER_TRIAL = 4096  # bytes set aside, so that results.json can still be written on a full disk


class RunWriter:
    def __init__(self, folder: RunFolder, run: RunRecord, rehearsal: bool) -> None:
        self.folder, self.header = folder, run.model_copy(update={"trials": [], "finished_at": None})
        self._trials = {record.trial_id: record.model_dump_json() for record in run.trials}
        self._next_write = 0.0
        self.write(is_private=rehearsal)
        folder.reserve.write_bytes(bytes(2**18 + RESERVE_PER_TRIAL * (run.planned or 0)))

    def records(self) -> list[TrialRecord]:
        return [TrialRecord.model_validate_json(text) for text in self._trials.values()]

    def add(self, record: TrialRecord, flush: bool = True) -> InfraError | None:
        """Returns the fault if the disk is full. The record is then still written by `finish`."""
        text = self._trials[record.trial_id] = record.model_dump_json()
        try:
            if record.started_at and self.header.kind == "run":
                write_atomically(self.folder.trial(record).record_file, text)
            if flush and time.monotonic() >= self._next_write:
                self.write()
        except OSError as error:
            if not (fault := disk_fault(error)):
                raise
            return fault
        return None

    def finish(self) -> None:
        self.folder.reserve.unlink(missing_ok=True)
        self.header = self.header.model_copy(update={"finished_at": datetime.datetime.now(datetime.UTC)})
        try:
            self.write()
        except OSError as error:
            resume = f"`cohortlab run --run {self.folder.name} --skip-existing`"
            raise CohortlabError(f"results.json could not be written: {error.strerror}. Then run {resume}.") from None

    def write(self, is_private: bool | None = None) -> None:
        """A trial to a line, which keeps diffs readable. Rewriting takes a fiftieth of a run's time at most."""
        began = time.monotonic()
        header = self.header.model_dump_json(exclude={"trials"})
        trials = ",\n".join(self._trials.values())
        self.folder.write(f'{header[:-1]},"trials":[\n{trials}\n]}}\n', is_private)
        self._next_write = time.monotonic() + 50 * (time.monotonic() - began)
