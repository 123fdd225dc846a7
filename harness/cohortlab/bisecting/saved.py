"""The passing work that a run saved."""

import tarfile
from dataclasses import dataclass
from pathlib import Path

from cohortlab.analysis.changes import Match
from cohortlab.history.comparison import StoredRun
from cohortlab.history.records import TrialRecord
from cohortlab.running.replay import has_saved_work, load_submission
from cohortlab.sandbox.container import WORKSPACE


@dataclass(frozen=True, eq=False)
class SavedWork:
    folder: Path  # the run's
    trial: TrialRecord

    @property
    def name(self) -> str:
        return f"{self.trial.suite}/{self.trial.eval}, {self.trial.context}, rep {self.trial.rep}"

    def holds_data(self) -> bool:
        """Whether it has state that a library may have written: files outside the workspace, or new binary ones."""
        submission, workspace = load_submission(self.folder, self.trial), f"{WORKSPACE.lstrip('/')}/"
        with tarfile.open(submission.archive, "r:") as archive:
            for member in archive:
                name = member.name.removeprefix(workspace)
                if not member.isreg() or name in submission.start or {".git", "__pycache__"} & {*name.split("/")}:
                    continue
                if name == member.name or ((file := archive.extractfile(member)) and b"\0" in file.read(4096)):
                    return True
        return False


def passing_work(run: StoredRun, match: Match) -> list[SavedWork]:
    passed = sorted((trial for trial in match.before if trial.outcome == "pass"), key=lambda trial: trial.rep)
    return [SavedWork(run.folder, trial) for trial in passed if has_saved_work(run.folder, trial)]
