"""The life of one trial: the agent works, its work is saved, and the saved work is graded."""

import asyncio
from pathlib import Path

from cohortlab.errors import InfraError, Reason, UnusableWork, disk_fault
from cohortlab.files import write_atomically
from cohortlab.grading import scores
from cohortlab.grading.grade import Grading
from cohortlab.history.records import Grade, TrialRecord
from cohortlab.policy import POLICY
from cohortlab.report.debug import render_debug
from cohortlab.running.attempt import Attempt
from cohortlab.running.bench import Bench, judge_of
from cohortlab.running.folder import TrialFolder
from cohortlab.running.identity import Trial
from cohortlab.running.saved_work import work_hash
from cohortlab.transcript import Transcript

MAX_ATTEMPTS = 3
OF_THE_ENGINE = (Reason.CONTAINER_LOST, Reason.SERVICE_FAILED)  # the only faults for which grading is tried again


class TrialRun:
    def __init__(self, bench: Bench, trial: Trial, run_folder: Path) -> None:
        self.bench, self.trial, self.setting = bench, trial, trial.setting
        self.folder = TrialFolder(run_folder / trial.artifacts)
        self.judge = None if self.setting.rehearsal else judge_of(trial.cell.suite, bench.judge_model)
        self.saved = self.folder.saved_work()
        self.attempt: Attempt | None = None

    async def run(self) -> TrialRecord:
        """Only a fault leads to another try. A grade is final, and work that was saved is never done again."""
        fault: InfraError | None = None
        for _ in range(MAX_ATTEMPTS):
            try:
                if fault:
                    await self.bench.engine.wait_until_up()
                if not self.saved:
                    await self._work(after=fault.reason if fault else None)
                return self.record(await self._grade())
            except UnusableWork as error:
                return self.record(scores.refused(self.trial.cell.grader, self.judge is not None, str(error)))
            except InfraError as error:
                fault = error
            except OSError as error:
                if not (fault := disk_fault(error)):
                    raise
            if not POLICY[fault.reason].transient or (self.saved and fault.reason not in OF_THE_ENGINE):
                break
        assert fault
        return self.ended_by(fault)

    async def _work(self, after: Reason | None) -> None:
        self.folder.begin_attempt(after)
        self.attempt = Attempt(self.bench, self.trial, self.folder)
        await self.attempt.run()
        of_the_work = {"snapshot_hash": await asyncio.to_thread(work_hash, self.folder.path)}
        self.folder.save_work(record := self.attempt.record.model_copy(update=of_the_work))
        self.saved = record

    async def _grade(self) -> Grade:
        bench, setting, path = self.bench, self.setting, self.folder.path
        transcript = self.attempt.transcript if self.attempt else Transcript.load(path / "transcript.json")
        submission = self.trial.submission(path, transcript)
        judge = bench.judge(self.judge, self.folder)
        examiner = bench.examiner(setting.cell.suite, setting.grading_image.id, setting.rehearsal, self.folder, judge)
        return await Grading(examiner, setting.cell.grader, submission).grade()

    def record(self, grade: Grade, reason: Reason | None = None) -> TrialRecord:
        work = self.saved or (self.attempt.record if self.attempt else self.trial.not_run(Reason.INTERRUPTED, ""))
        of_the_grader = {"grader_hash": self.trial.cell.grader.hash, "proven": self.setting.proven}
        record = self.folder.settle(work.model_copy(update=of_the_grader), grade, reason)
        if self.bench.debug and self.attempt:
            write_atomically(
                self.folder.path / "debug.md",
                render_debug(record, self.trial.cell.eval.prompt, self.attempt.transcript),
            )
        return record

    def ended_by(self, fault: InfraError) -> TrialRecord:
        return self.record(Grade(outcome=POLICY[fault.reason].outcome, detail=str(fault)), fault.reason)
