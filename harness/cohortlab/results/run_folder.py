"""The one owner of a run's folder. Everyone else asks it for the run's files."""

import contextlib
import datetime
import functools
import itertools
import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from cohortlab.errors import LabError
from cohortlab.files import Tree, digest, pack, unpack, write_atomically, write_tree
from cohortlab.lab.root import results_folder
from cohortlab.results.trial_folder import JOURNALS, TrialFolder

if TYPE_CHECKING:  # a status does without pydantic, which is slow to load
    from cohortlab.results.records import Identity, RunRecord, TrialRecord

RECORD = "results.json"
# The options in a stored plan that have been renamed since.
FORMER_OPTIONS = {f"{name}s": name for name in ("suite", "eval", "experiment", "agent", "model", "context")}
FORMER_OPTIONS |= {"filters": "where", "swaps": "with_"}


class RunFolder:
    """`results/NAME`. Git keeps its record. Its trials and its inputs stay on the machine that ran it."""

    def __init__(self, root: Path, name: str) -> None:
        self.root, self.name, self.path = root, name, results_folder(root) / name
        self.file, self.inputs = self.path / RECORD, self.path / "inputs"
        self.kept_locks = self.inputs / "locks"
        self.reserve = self.path / ".reserve"  # room that is set aside while it runs
        self._checked: set[str] = set()

    @classmethod
    def for_new_run(cls, root: Path, name: str | None, kind: str, existing: bool = False) -> Self:
        """Without a name, a run is named after its kind and its start."""
        if name is None:
            return cls(root, f"{kind}-{datetime.datetime.now(datetime.UTC):%Y%m%d-%H%M%S}")
        if not re.fullmatch(r"\w[\w.@+-]{0,99}", name):
            raise LabError(f"'{name}' cannot name a run. Use up to 100 letters, digits and . _ - + @")
        folder = cls(root, name)
        if name.startswith("swap-") and not folder.path.exists():
            raise LabError(f"'{name}' cannot name a run: swap- marks those of bisect, which stay out of trends.")
        if folder.exists and not existing:
            raise LabError(f"The run '{name}' exists. Add --skip-existing to finish it, or choose another name.")
        if not folder.exists and any(folder.path.glob("trials/*")):
            raise LabError(
                f"{folder.path}: holds the trials of an earlier run, whose results.json is gone. "
                "Restore that file, remove the folder, or choose another name."
            )
        return folder

    @contextlib.contextmanager
    def claimed(self, named: bool) -> Iterator[RunFolder]:
        """The folder, for this process alone. Unnamed runs that start in one second get a number after their name."""
        from filelock import FileLock, Timeout

        for number in itertools.count(1):
            folder = self if number == 1 else RunFolder(self.root, f"{self.name}-{number}")
            lock = FileLock(folder.path / ".lock", timeout=0)
            try:
                folder.path.mkdir(parents=True, exist_ok=named)
                lock.acquire()
                break
            except FileExistsError:
                continue
            except Timeout:
                raise LabError(f"The run '{self.name}' is under way in another process.") from None
        try:
            yield folder
        finally:
            Path(lock.lock_file).unlink(missing_ok=True)
            lock.release()
            with contextlib.suppress(OSError):
                folder.path.rmdir()  # if nothing came of it

    @staticmethod
    def fingerprints(root: Path) -> dict[str, str]:
        """For each of the lab's runs, a text that changes whenever its record does."""
        results, known = results_folder(root), {}
        for run in os.listdir(results) if results.is_dir() else ():
            try:
                known[run] = _fingerprint(os.path.join(results, run, RECORD))
            except FileNotFoundError, NotADirectoryError:
                # On a branch that lacks a run, git takes its .gitignore away too, and leaves only the trials.
                if all(os.path.exists(os.path.join(results, run, name)) for name in (".gitignore", "trials")):
                    known[run] = "lost"
            except OSError as error:  # reading it then fails too, and it is named as left out
                known[run] = str(error.errno)
        return known

    @property
    def exists(self) -> bool:
        return self.file.is_file()

    def read(self) -> RunRecord:
        """Checked, in today's format, and with one record for each trial."""
        from cohortlab.results.reading import read_record

        return read_record(self.file, self.name)

    @cached_property
    def record(self) -> RunRecord:
        """As `read`, for a run that is not being written."""
        return _remembered(self.root, self.name, _fingerprint(self.file))

    def write(self, record: str, is_private: bool | None = None) -> None:
        """Git is told to keep the record alone, or nothing of a run that is private."""
        if is_private is not None:
            write_atomically(self.path / ".gitignore", "*\n" + f"!{RECORD}\n!.gitignore\n" * (not is_private))
        write_atomically(self.file, record)

    def started_by(self) -> str:
        """The latest that a damaged run can have begun: by the times left in its file, or else by the disk's."""
        with contextlib.suppress(OSError, ValueError):
            times = re.findall(rb'"started_at": ?"([^"]+)"', self.file.read_bytes())
            return max(
                datetime.datetime.fromisoformat(time.decode()).astimezone(datetime.UTC) for time in times
            ).isoformat()
        with contextlib.suppress(OSError):
            written = os.path.getmtime(self.file if os.path.exists(self.file) else self.path / "trials")
            return datetime.datetime.fromtimestamp(written, datetime.UTC).isoformat()
        return "infinity"

    @staticmethod
    def place_of(cell: str, rep: int | str) -> str:
        """A trial's folder, relative to its run's."""
        return f"trials/{cell}/{rep}"

    def trial(self, identity: Identity) -> TrialFolder:
        """In a regrade, it lies in the run that did the work."""
        return TrialFolder(self.path / str(identity.artifacts))

    def regrading(self, record: TrialRecord) -> TrialFolder:
        """Where a regrade keeps its own verdicts on a trial."""
        return TrialFolder(self.path / "trials" / record.trial_id)

    def trials_on_disk(self) -> list[TrialFolder]:
        """Those that are on this machine, whether or not the record has them yet, and their earlier attempts."""
        marks = {"trial.json", "work.json", "snapshot.tar", *JOURNALS}
        return [
            TrialFolder(Path(path)) for path, _, files in os.walk(self.path / "trials") if marks.intersection(files)
        ]

    @property
    def spent(self) -> float:
        """By its journals, which a kill does not lose."""
        return sum(call.cost_usd or 0 for trial in self.trials_on_disk() for call in trial.calls)

    def plan(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The options that it was started with, and each cell's identity."""
        if not (file := self.inputs / "plan.json").is_file():
            raise LabError(f"The run '{self.name}' cannot be resumed: only its results.json is on this machine.")
        plan = json.loads(file.read_bytes())
        return {FORMER_OPTIONS.get(key, key): value for key, value in plan["selection"].items()}, plan["cells"]

    def keep_plan(self, options: Mapping[str, object], cells: Mapping[str, object]) -> None:
        write_atomically(self.inputs / "plan.json", json.dumps({"selection": options, "cells": cells}))

    @property
    def locks(self) -> Path:
        """Those that it kept. A run that came through git has none, and its cohort's may be the same."""
        return self.kept_locks if self.kept_locks.is_dir() else self.root / f"cohorts/{self.record.cohort}/locks"

    def keep_lock(self, path: str, files: Tree) -> None:
        if not any(name.startswith("sources/") for name in files):  # a replay starts from a copy of its source's locks
            shutil.rmtree(self.kept_locks / path / "sources", ignore_errors=True)
        write_tree(self.kept_locks / path, files)

    def keep_given(self, identity: Identity, *given: Tree) -> None:
        """A cell's starting state, context and seeds, as archives, so that their links stay harmless."""
        for archive, files in zip(self._archives(identity), given, strict=True):
            if files and not archive.exists():
                write_atomically(archive, pack(files))

    def copy_inputs(self, source: RunFolder) -> None:
        shutil.copytree(source.inputs, self.inputs, ignore=shutil.ignore_patterns("plan.json"), dirs_exist_ok=True)

    def given_to(self, record: TrialRecord) -> list[Tree]:
        """The starting state, the context and the seeds that a trial had, whatever they are today."""
        return [unpack(archive.read_bytes()) if archive.is_file() else {} for archive in self._archives(record)]

    def work_of(self, record: TrialRecord) -> tuple[TrialFolder, Tree, Tree, Tree]:
        """A trial's folder and all that it was given. Raises LabError if they are not what the record is about."""
        folder, (start, context, remote) = self.trial(record), self.given_to(record)
        if record.trial_id not in self._checked:
            folder.require_work_of(record)
            self._checked.add(record.trial_id)
        has_start = start or remote or record.start_hash in (None, digest({}))
        has_context = context or all(part.startswith("mcp:") for part in record.context_parts)
        if not (has_start and has_context):  # without them, what the agent was given would pass for its work
            raise LabError(f"{self.inputs}: lacks what {record.suite}/{record.eval} started from. Restore the folder.")
        return folder, start, context, remote

    def _archives(self, cell: Identity) -> list[Path]:
        names = (f"start-{cell.start_hash}", f"context-{cell.context_hash}", f"remote-{cell.start_hash}")
        return [self.inputs / f"{name}.tar" for name in names]


def _fingerprint(file: str | Path) -> str:
    status = os.stat(file)
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


@functools.lru_cache(maxsize=4)  # a weekly report reads four runs, most of them more than once
def _remembered(root: Path, name: str, fingerprint: str) -> RunRecord:
    return RunFolder(root, name).read()
