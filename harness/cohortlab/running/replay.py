"""Grading saved work again, with no agent and no spend."""

import asyncio
import contextlib
import tempfile
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from pathlib import Path

from cohortlab.environments.builder import Image
from cohortlab.errors import LabError
from cohortlab.files import Tree, digest, unpack
from cohortlab.gateway.budget import Budget
from cohortlab.gateway.providers import upstreams
from cohortlab.grading.grade import Grading
from cohortlab.grading.graders import Grader, load_grader
from cohortlab.grading.submission import Submission
from cohortlab.history.records import Grade, TrialRecord
from cohortlab.lab.evals import Eval
from cohortlab.lab.lab import Lab
from cohortlab.running.bench import Bench, judge_of, open_bench
from cohortlab.running.folder import TrialFolder
from cohortlab.running.saved_work import require_own_work
from cohortlab.sandbox.engine import Engine
from cohortlab.transcript import Transcript


def has_saved_work(run: Path, record: TrialRecord) -> bool:
    return all((run / str(record.artifacts) / name).is_file() for name in ("work.json", "snapshot.tar"))


def load_submission(run: Path, record: TrialRecord) -> Submission:
    """With the starting state and the context that the trial really had, whatever they are today.

    Raises LabError if the files are not those that the record is about.
    """

    def kept(name: str) -> Tree:
        archive = run / "inputs" / f"{name}.tar"
        return unpack(archive.read_bytes()) if archive.is_file() else {}

    require_own_work(folder := run / str(record.artifacts), record)
    given = (
        kept(f"start-{record.start_hash}"),
        kept(f"context-{record.context_hash}"),
        kept(f"remote-{record.start_hash}"),
    )
    has_start = given[0] or given[2] or record.start_hash in (None, digest({}))
    has_context = given[1] or all(part.startswith("mcp:") for part in record.context_parts)
    if not (has_start and has_context):  # without them, what the agent was given would pass for its work
        raise LabError(f"{run / 'inputs'}: lacks what {record.suite}/{record.eval} started from. Restore the folder.")
    return Submission(folder / "snapshot.tar", Transcript.load(folder / "transcript.json"), *given)


def eval_of(lab: Lab, record: TrialRecord) -> Eval:
    if not (found := next((each for each in lab.suite(record.suite).evals if each.id == record.eval), None)):
        raise LabError(f"The eval {record.suite}/{record.eval} is no longer in the lab. Restore it to use its trials.")
    return found


@dataclass
class Replayer:
    bench: Bench
    lab: Lab
    _graders: dict[Eval, Grader] = field(default_factory=dict)

    def grader(self, record: TrialRecord) -> tuple[Eval, Grader]:
        """Today's."""
        found = eval_of(self.lab, record)
        if found not in self._graders:
            self._graders[found] = load_grader(self.lab.suite(found.suite), found)
        return found, self._graders[found]

    async def grade(self, run: Path, record: TrialRecord, image: Image, keep_in: Path | None = None) -> Grade:
        """`run` is the run's folder, and `image` the suite's runtime. Raises InfraError if the engine fails.

        A judged check gets the verdict that it had, if its question is the same, unless a judge's model was named.
        """
        bench, grader = self.bench, self.grader(record)[1]
        with tempfile.TemporaryDirectory() as scratch:
            folder = TrialFolder(keep_in or Path(scratch))
            named = judge_of(grader.suite, bench.judge_model) if bench.judge_model else None
            regraded = run / "trials" / record.trial_id  # where a regrade keeps its own verdicts
            earlier = regraded if (regraded / "judge.jsonl").is_file() else run / str(record.artifacts)
            judge = bench.judge(named, folder, earlier)
            examiner = bench.examiner(grader.suite, image.id, record.rehearsal, folder, judge)
            grade = await Grading(examiner, grader, await asyncio.to_thread(load_submission, run, record)).grade()
        return grade.model_copy(update={"judge_cost_usd": folder.cost_of("judge")})


@contextlib.asynccontextmanager
async def replayer(
    engine: Engine, lab: Lab, judge_model: str | None = None, budget: float = 0
) -> AsyncIterator[Replayer]:
    """The budget is for a judge that is named, and for a suite whose code under test calls real models."""
    settings = {"providers": upstreams(lab.variables), "variables": lab.variables, "judge_model": judge_model}
    async with open_bench(engine, rehearse=False, budget=Budget(budget), **settings) as bench:
        yield Replayer(bench, lab)
