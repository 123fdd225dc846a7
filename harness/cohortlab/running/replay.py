"""Grading saved work again, with no agent and no spend."""

import asyncio
import tempfile
from pathlib import Path

from cohortlab.environments.builder import Image
from cohortlab.errors import LabError
from cohortlab.gateway.ledger import total
from cohortlab.grading.graders import Grader, load_grader
from cohortlab.grading.submission import Submission
from cohortlab.lab.evals import Eval
from cohortlab.lab.folder import LabFolder
from cohortlab.results.records import Grade, TrialRecord
from cohortlab.results.run_folder import RunFolder
from cohortlab.results.trial_folder import TrialFolder
from cohortlab.running.resources import Resources, judge_of


def eval_of(lab: LabFolder, record: TrialRecord) -> Eval:
    if not (found := next((each for each in lab.suite(record.suite).evals if each.id == record.eval), None)):
        raise LabError(f"The eval {record.suite}/{record.eval} is no longer in the lab. Restore it to use its trials.")
    return found


class Replayer:
    def __init__(self, resources: Resources, lab: LabFolder) -> None:
        self.resources, self.lab = resources, lab
        self._graders: dict[tuple[str, str], Grader] = {}

    def grader(self, record: TrialRecord) -> Grader:
        """Today's."""
        if (key := (record.suite, record.eval)) not in self._graders:
            self._graders[key] = load_grader(self.lab.suite(record.suite), eval_of(self.lab, record))
        return self._graders[key]

    async def grade(self, run: RunFolder, record: TrialRecord, image: Image, keep_in: RunFolder | None = None) -> Grade:
        """A judged check gets the verdict that it had, if its question is the same, unless a judge was named."""
        grader, model = self.grader(record), self.resources.options.judge_model
        work = Submission(*await asyncio.to_thread(run.work_of, record))
        with tempfile.TemporaryDirectory() as scratch:
            folder = keep_in.regrading(record) if keep_in else TrialFolder(Path(scratch))
            earlier = own if (own := run.regrading(record)).verdicts.is_file() else work.folder
            judge = self.resources.judge(judge_of(grader.suite, model) if model else None, folder, earlier)
            grade = await self.resources.grade(work, grader, image.id, judge, None if record.rehearsal else folder)
            cost = total([call for call in folder.calls if call.role == "judge"]).cost_usd
        return grade.model_copy(update={"judge_cost_usd": cost})
