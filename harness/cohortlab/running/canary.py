"""Proving graders: right answers pass, while an untouched workspace and wrong answers fail where they should."""

import contextlib
import functools
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cohortlab.agents import load_agent
from cohortlab.environments.builder import Builder
from cohortlab.errors import CohortlabError, LabError, did_you_mean
from cohortlab.files import digest, read_tree, write_atomically
from cohortlab.gateway.budget import Budget
from cohortlab.gateway.server import Gateway
from cohortlab.grading.graders import load_grader
from cohortlab.history.records import TrialRecord
from cohortlab.lab.evals import Answer, Eval
from cohortlab.lab.lab import Lab
from cohortlab.lab.models import Experiment
from cohortlab.lab.root import cache_folder
from cohortlab.running import pool
from cohortlab.running.plan import Cell
from cohortlab.running.trial import Attempt, Bench, Trial
from cohortlab.sandbox.engine import Engine

UNTOUCHED = Answer("untouched", {})


@dataclass
class Proof:
    eval: Eval
    cells: list[Cell]
    cached: bool = False
    problems: list[str] = field(default_factory=list)


def plan_proofs(lab: Lab, evals: Sequence[Eval]) -> list[Proof]:
    proofs = []
    for found in evals:
        suite = lab.suite(found.suite)
        grader = load_grader(suite, found)
        for answer in found.wrong_answers:
            for name in answer.fails:
                if name not in grader.checks:
                    file = found.folder / answer.name / "expect.toml"
                    raise LabError(
                        f"{file}: fails: the grader has no check '{name}'. {did_you_mean(name, grader.checks)}"
                    )
        fixed = (Experiment(agent="answer"), load_agent("answer"), suite.contexts["cold"], suite.config.limits)
        answers = (*found.right_answers, *found.wrong_answers, UNTOUCHED)
        proofs.append(
            Proof(found, [Cell(suite, found, grader, answer.name, *fixed, answer=answer) for answer in answers])
        )
    return proofs


async def prove(
    engine: Engine,
    lab: Lab,
    builder: Builder,
    proofs: Sequence[Proof],
    report: Callable[[Proof], None],
    concurrency: int | None = None,
    fresh: bool = False,
) -> None:
    """Fill in each proof's problems. A case that passed before on the same content is skipped, unless `fresh`."""
    suites = dict.fromkeys(proof.cells[0].suite for proof in proofs)
    images = {suite: await builder.image(engine, suite) for suite in suites}
    passed = cache_folder(lab.root) / "canary"
    pending: dict[Trial, tuple[Proof, Path]] = {}
    for proof in proofs:
        proof.cached = True
        for cell in proof.cells:
            trial = Trial(cell, 1, builder.cohort.name, True, images[cell.suite], images[cell.suite])
            mark = passed / digest(
                trial.identity.trial_id, cell.grader.hash, vars(cell.answer), trial.image.id, _harness_hash()
            )
            if fresh or not mark.exists():
                mark.unlink(missing_ok=True)
                pending[trial], proof.cached = (proof, mark), False
        if proof.cached:
            report(proof)

    async def try_case(trial: Trial) -> None:
        with tempfile.TemporaryDirectory(dir=cache_folder(lab.root)) as folder:
            record = await Attempt(Bench(engine, gateway, Budget(None), lambda _: {}, Path(folder)), trial).run()
        proof, mark = pending.pop(trial)
        if problems := _problems(trial.cell, record):
            proof.problems += problems
        else:
            write_atomically(mark, b"")
        if not any(other is proof for other, _ in pending.values()):
            report(proof)

    async with contextlib.aclosing(Gateway()) as gateway:
        limits = [suite.config.limits for suite in suites]
        await pool.each(list(pending), try_case, concurrency or pool.default_concurrency(engine, limits))


def _problems(cell: Cell, record: TrialRecord) -> list[str]:
    answer = cell.answer
    assert answer
    if record.reason:
        raise CohortlabError(f"{cell.eval.key}: {answer.name} could not be graded ({record.reason}): {record.detail}")
    if record.stopped_by or not record.checks:
        return [f"{answer.name} did not finish: {record.stopped_by or record.detail}"]
    failed = {check.name: check.detail for check in record.checks if check.passed is False}
    if answer is not UNTOUCHED and not answer.fails:
        return [f"{answer.name} fails {name}: {detail}" for name, detail in failed.items()]
    problems = [f"{answer.name} should fail {name}, and passes it" for name in answer.fails if name not in failed]
    return problems or ([f"{answer.name} passes every required check"] if record.outcome == "pass" else [])


@functools.cache
def _harness_hash() -> str:
    """A new release of the grading path proves everything again."""
    package = Path(__file__).parent.parent
    return digest([read_tree(package / part) for part in ("grading", "sandbox", "running", "gateway")])
