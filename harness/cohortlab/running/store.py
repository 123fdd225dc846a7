"""A run's folder. Each trial is written as it ends, and results.json is put together from them."""

import datetime
import re
import time
from pathlib import Path

from cohortlab.errors import LabError
from cohortlab.files import Tree, pack, write_atomically, write_tree
from cohortlab.history.records import RunRecord, TrialRecord


def new_run_folder(results: Path, name: str | None, rehearsal: bool) -> Path:
    """A path that no run has yet."""
    if name is None:
        stem = f"{'rehearsal' if rehearsal else 'run'}-{datetime.datetime.now(datetime.UTC):%Y%m%d-%H%M%S}"
        return results / stem
    if not re.fullmatch(r"\w[\w.@+-]{0,99}", name):
        raise LabError(f"'{name}' cannot name a run. Use up to 100 letters, digits and . _ - + @")
    if (results / name).exists():
        raise LabError(f"The run '{name}' exists. Choose another name.")
    return results / name


class RunStore:
    def __init__(self, folder: Path, header: RunRecord, rehearsal: bool) -> None:
        self.folder = _claim(folder)
        self._header = header
        self._trials: dict[str, str] = {}
        self._next_write = 0.0
        self.finished = 0  # trials that ran to a grade
        write_atomically(self.folder / ".gitignore", "*\n" if rehearsal else "*\n!results.json\n!.gitignore\n")
        self.write()

    def keep_lock(self, path: str, files: Tree) -> None:
        write_tree(self.folder / "inputs" / "locks" / path, files)

    def keep_files(self, name: str, files: Tree) -> None:
        """A starting state or a context, as an archive, so that its links stay harmless."""
        if files and not (archive := self.folder / "inputs" / f"{name}.tar").exists():
            write_atomically(archive, pack(files))

    def add(self, record: TrialRecord) -> None:
        text = self._trials[record.trial_id] = record.model_dump_json()
        self.finished += record.reason is None
        if record.started_at:
            write_atomically(self.folder / str(record.artifacts) / "trial.json", text)
        if time.monotonic() >= self._next_write:
            self.write()

    def finish(self) -> None:
        self._header = self._header.model_copy(update={"finished_at": datetime.datetime.now(datetime.UTC)})
        self.write()

    def write(self) -> None:
        """A trial to a line, which keeps diffs readable. Rewriting takes a fiftieth of a run's time at most."""
        began = time.monotonic()
        header = self._header.model_dump_json(exclude={"trials"})
        trials = ",\n".join(self._trials.values())
        write_atomically(self.folder / "results.json", f'{header[:-1]},"trials":[\n{trials}\n]}}\n')
        self._next_write = time.monotonic() + 50 * (time.monotonic() - began)


def _claim(folder: Path) -> Path:
    """Runs that start in the same second get a number after their name."""
    candidate, number = folder, 1
    while True:
        try:
            candidate.mkdir(parents=True)
            return candidate
        except FileExistsError:
            number += 1
            candidate = folder.with_name(f"{folder.name}-{number}")
