"""Grading saved work again, with no agent and no spend."""

import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from pathlib import Path

from cohortlab.environments.builder import Image
from cohortlab.errors import LabError
from cohortlab.files import Tree, unpack
from cohortlab.grading.grade import Submission, grade
from cohortlab.grading.graders import Grader, load_grader
from cohortlab.history.records import Grade, TrialRecord
from cohortlab.lab.evals import Eval
from cohortlab.lab.lab import Lab
from cohortlab.sandbox.engine import Engine
from cohortlab.transcript import Transcript


def has_saved_work(run: Path, record: TrialRecord) -> bool:
    return bool(record.artifacts) and (run / str(record.artifacts) / "snapshot.tar").is_file()


def load_submission(run: Path, record: TrialRecord) -> Submission:
    """With the starting state and the context that the trial really had, whatever they are today."""

    def kept(name: str) -> Tree:
        archive = run / "inputs" / f"{name}.tar"
        return unpack(archive.read_bytes()) if archive.is_file() else {}

    folder = run / str(record.artifacts)
    given = kept(f"start-{record.start_hash}"), kept(f"context-{record.context_hash}")
    return Submission(folder / "snapshot.tar", Transcript.load(folder / "transcript.json"), *given)


@dataclass
class Replayer:
    engine: Engine
    lab: Lab
    _graders: dict[Eval, Grader] = field(default_factory=dict)

    def grader(self, record: TrialRecord) -> tuple[Eval, Grader]:
        """Today's."""
        suite = self.lab.suite(record.suite)
        if not (found := next((each for each in suite.evals if each.id == record.eval), None)):
            raise LabError(f"The eval {record.suite}/{record.eval} is no longer in the lab, so nothing can grade it.")
        if found not in self._graders:
            self._graders[found] = load_grader(suite, found)
        return found, self._graders[found]

    async def grade(self, run: Path, record: TrialRecord, image: Image) -> Grade:
        """`run` is the run's folder, and `image` the suite's runtime. Raises InfraError if the engine fails."""
        found, grader = self.grader(record)
        suite = self.lab.suite(record.suite)
        return await grade(self.engine, image.id, suite, found, grader, load_submission(run, record))


@contextlib.asynccontextmanager
async def replayer(engine: Engine, lab: Lab) -> AsyncIterator[Replayer]:
    yield Replayer(engine, lab)
