"""Grading one piece of saved work on one environment after another."""

from collections.abc import Sequence

from cohortlab.bisecting.mixes import Mix, Skipped
from cohortlab.bisecting.saved import SavedWork
from cohortlab.errors import InfraError
from cohortlab.history.records import Grade
from cohortlab.notices import say
from cohortlab.policy import POLICY
from cohortlab.running.replay import Replayer

REPEATS = 3  # of each side of a break. A grade that is left to chance gets through them once in 64 times at most.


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
        for expected, mixes, label in (
            (False, bad, "the failing side, again"),
            (True, good, "the passing side, again"),
        ):
            for mix in [*dict.fromkeys(mixes)] * REPEATS:
                if (not _failures(await self._grade(mix, label))) != expected:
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
