"""Grading one piece of saved work on one environment after another."""

import tarfile
from collections.abc import Sequence
from dataclasses import dataclass

from cohortlab.analysis.changes import Match
from cohortlab.analysis.factors import Factor, environment_of, grading_differences
from cohortlab.environments.builder import Image
from cohortlab.errors import InfraError
from cohortlab.grading.evidence import Submission
from cohortlab.lab.contexts import Context
from cohortlab.lab.evals import Answer
from cohortlab.notices import say
from cohortlab.policy import POLICY
from cohortlab.results.records import Grade, TrialRecord
from cohortlab.results.run_folder import RunFolder
from cohortlab.running.identity import PreparedCell
from cohortlab.running.plan import answer_cell
from cohortlab.running.preparation import service_images_of
from cohortlab.running.regrade import Replayer
from cohortlab.sandbox.container import WORKSPACE
from cohortlab.studies.bisect.mixes import Mix, Skipped

REPEATS = 3  # of each side of a break. A grade that is left to chance gets through them once in 64 times at most.


@dataclass(frozen=True, eq=False)
class SavedWork:
    folder: RunFolder
    trial: TrialRecord

    @property
    def name(self) -> str:
        return f"{self.trial.suite}/{self.trial.eval}, {self.trial.context}, rep {self.trial.rep}"

    def holds_data(self) -> bool:
        """Whether it has state that a library may have written: files outside the workspace, or new binary ones."""
        submission, workspace = Submission(*self.folder.work_of(self.trial)), f"{WORKSPACE.lstrip('/')}/"
        with tarfile.open(submission.folder.snapshot, "r:") as archive:
            for member in archive:
                name = member.name.removeprefix(workspace)
                if not member.isreg() or name in submission.start or {".git", "__pycache__"} & {*name.split("/")}:
                    continue
                if name == member.name or ((file := archive.extractfile(member)) and b"\0" in file.read(4096)):
                    return True
        return False


def passing_work(run: RunFolder, match: Match) -> list[SavedWork]:
    passed = sorted((trial for trial in match.before if trial.outcome == "pass"), key=lambda trial: trial.rep)
    return [SavedWork(run, trial) for trial in passed if run.trial(trial).has_work]


class Unsteady(Exception):
    """The same work passed and failed on one environment."""


class Probe:
    """Only the checks that ran count: no judge is paid, and a judge's view does not depend on the packages."""

    def __init__(self, replayer: Replayer, work: SavedWork) -> None:
        self._replayer, self.work = replayer, work
        self._grades: dict[str, Grade] = {}

    async def passes(self, mix: Mix, label: str) -> bool:
        """Raises InfraError where there is no grade."""
        if mix.image.id not in self._grades:
            self._grades[mix.image.id] = await self._grade(mix, label)
        return not _failures(self._grades[mix.image.id])

    async def test(self, mix: Mix, label: str, broken: Mix) -> bool | Skipped:
        """A mix that gets no grade, or fails none of the checks that fail on `broken`, neither passes nor fails."""
        try:
            if await self.passes(mix, label):
                return True
        except InfraError as fault:
            if POLICY[fault.reason].halts == "run":
                raise
            return Skipped(f"gets no grade ({fault.reason})", str(fault))
        if _failures(self._grades[mix.image.id]).keys().isdisjoint(_failures(self._grades[broken.image.id])):
            return Skipped("fails in another way than the later environment", self.error(mix))
        return False

    async def confirm(self, good: Sequence[Mix], bad: Sequence[Mix]) -> None:
        """A grade that varies would lead the halving anywhere. Raises Unsteady unless each side repeats."""
        for expected, mixes, side in ((False, bad, "failing"), (True, good, "passing")):
            for mix in [*dict.fromkeys(mixes)] * REPEATS:
                if (not _failures(await self._grade(mix, f"the {side} side, again"))) != expected:
                    raise Unsteady

    def error(self, mix: Mix) -> str:
        return next(iter(_failures(self._grades[mix.image.id]).values()))

    async def _grade(self, mix: Mix, label: str) -> Grade:
        try:
            grade = await self._replayer.grade(self.work.folder, self.work.trial, mix.image)
        except InfraError as fault:
            if not POLICY[fault.reason].transient:
                raise
            grade = await self._replayer.grade(self.work.folder, self.work.trial, mix.image)
        say(f"  {self.work.name} {'fails' if _failures(grade) else 'passes'} on {label}")
        return grade


def _failures(grade: Grade) -> dict[str, str]:
    """What went wrong, by the check's name. Work that is refused unread fails with no check."""
    failed = {
        each.name: f"{each.name}: {each.detail}" for each in grade.checks if each.required and each.passed is False
    }
    return failed or ({"": grade.detail or ""} if grade.outcome == "fail" else {})


def changed_since(replayer: Replayer, run: RunFolder, trial: TrialRecord, image: Image) -> list[Factor]:
    """What has changed since a trial, among all that its grade depends on. `image` is what its locks give today."""
    cell = answer_cell(replayer.grader(trial), Answer("", {}), {})
    services = service_images_of(replayer.resources.engine, cell.suite)
    today = PreparedCell(cell, str(trial.cohort), Context("cold"), (), image, image, services, proven=False)
    return grading_differences(trial, today.identity, environment_of(run.record, trial), image.environment)
