"""Proving graders: right answers pass, while an untouched workspace and wrong answers fail where they should."""

import functools
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cohortlab.agents import load_agent
from cohortlab.environments.builder import Builder, Image
from cohortlab.errors import CohortlabError, LabError, did_you_mean
from cohortlab.files import bundled, digest, read_tree, write_atomically
from cohortlab.grading.checks import JudgedCheck
from cohortlab.grading.graders import load_grader
from cohortlab.history.records import TrialRecord
from cohortlab.lab.evals import Answer, Eval
from cohortlab.lab.lab import Lab
from cohortlab.lab.models import Experiment
from cohortlab.lab.root import cache_folder
from cohortlab.lab.suites import Suite
from cohortlab.running import layout, pool
from cohortlab.running.bench import open_bench
from cohortlab.running.identity import Trial
from cohortlab.running.plan import Cell
from cohortlab.running.trial import TrialRun
from cohortlab.sandbox.container import trial_container
from cohortlab.sandbox.engine import Engine

UNTOUCHED = Answer("untouched", {})


@dataclass
class Proof:
    eval: Eval
    cells: list[Cell]
    cached: bool = False
    problems: list[str] = field(default_factory=list)
    failing_answers: list[str] = field(default_factory=list)  # the problems of its right answers

    @property
    def proves(self) -> bool:
        """The canary has no judge, so it shows nothing about a grader that rests on one."""
        checks = self.cells[0].grader.checks.values()
        return self.eval.proven and any(check.required and not isinstance(check, JudgedCheck) for check in checks)


def plan_proofs(lab: Lab, evals: Sequence[Eval]) -> list[Proof]:
    proofs = []
    for found in evals:
        suite = lab.suite(found.suite)
        grader = load_grader(suite, found)
        for answer in found.wrong_answers:
            for name in set(answer.fails) - grader.checks.keys():
                file = found.folder / answer.name / "expect.toml"
                raise LabError(f"{file}: fails: the grader has no check '{name}'. {did_you_mean(name, grader.checks)}")
        for answer in (*found.right_answers, *found.wrong_answers):
            for server in {call.server for call in answer.calls} - suite.config.mcp.keys():
                file = found.folder / answer.name / "calls.json"
                raise LabError(
                    f"{file}: the suite has no MCP server '{server}'. {did_you_mean(server, suite.config.mcp)}"
                )
        fixed = (Experiment(agent="answer"), load_agent("answer"), "cold", suite.config.limits)
        answers = (*found.right_answers, *found.wrong_answers, UNTOUCHED)
        proofs.append(Proof(found, [Cell(grader, answer.name, *fixed, answer=answer) for answer in answers]))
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
    cells = [cell for proof in proofs for cell in proof.cells]
    settings = dict(
        zip(cells, await layout.make_ready(engine, builder, cells, lab.variables, rehearse=True), strict=True)
    )
    pending: dict[Trial, tuple[Proof, Path]] = {}
    for proof in proofs:
        proof.cached = True
        for cell in proof.cells:
            trial, image = Trial(settings[cell], 1), settings[cell].grading_image
            mark = _mark(lab, image, trial.identity.trial_id, cell.grader.hash, vars(cell.answer))
            # An upstream can change, or its credential expire, while the lab stays the same.
            if fresh or cell.suite.config.upstreams or not mark.exists():
                mark.unlink(missing_ok=True)
                pending[trial], proof.cached = (proof, mark), False
        if proof.cached:
            report(proof)

    async def try_case(trial: Trial) -> None:
        with tempfile.TemporaryDirectory(dir=cache_folder(lab.root)) as folder:
            record = await TrialRun(bench, trial, Path(folder)).run()
        proof, mark = pending.pop(trial)
        proof.problems += (problems := _problems(trial.cell, record))
        if trial.cell.answer in proof.eval.right_answers and any(
            each.required and each.passed is False for each in record.checks
        ):
            proof.failing_answers += problems
        if not problems:
            write_atomically(mark, b"")
        if not any(other is proof for other, _ in pending.values()):
            report(proof)

    if pending:
        async with open_bench(engine, variables=lab.variables) as bench:
            graders = [trial.cell.grader for trial in pending]
            await pool.each(list(pending), try_case, concurrency or pool.default_concurrency(engine, graders))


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
    passed = {check.name for check in record.checks if check.passed}
    problems = [f"{answer.name} should fail {name}, and passes it" for name in answer.fails if name in passed]
    return problems or ([f"{answer.name} passes every required check"] if record.outcome == "pass" else [])


async def real_inventions(engine: Engine, lab: Lab, builder: Builder, suite: Suite, fresh: bool = False) -> list[str]:
    """The suite's "invented" APIs that this cohort's packages may have after all, each with what its command said."""
    claims = {api.name: api.absent for api in suite.config.invented if api.absent}
    if not claims or ((mark := _mark(lab, image := await builder.image(engine, suite), claims)).exists() and not fresh):
        return []
    found = []
    async with trial_container(engine, image.id, suite.config.limits) as container:

        async def confirm(name: str) -> None:
            result = await container.run(["timeout", "120", "bash", "-c", claims[name]], env=suite.config.env)
            if result.exit_code:
                found.append(
                    f"{name} is listed as invented, but is not shown to be absent. {result.stderr[-300:]}".strip()
                )

        await pool.each(claims, confirm, 2)
    if not found:
        write_atomically(mark, b"")
    return found


def _mark(lab: Lab, image: Image, *content: object) -> Path:
    return cache_folder(lab.root) / "canary" / digest(image.id, content, _harness_hash())


@functools.cache
def _harness_hash() -> str:
    """A new release of the grading path proves everything again."""
    package = Path(__file__).parent.parent
    parts = [package / part for part in ("grading", "sandbox", "running", "gateway")]
    return digest(list(map(read_tree, [*parts, bundled("images/grading")])))
