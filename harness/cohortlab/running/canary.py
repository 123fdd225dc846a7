"""Proving graders: right answers pass, while an untouched workspace and wrong answers fail where they should."""

import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cohortlab.agents import load_agent
from cohortlab.environments.builder import Builder
from cohortlab.errors import CohortlabError, LabError, Reason, did_you_mean
from cohortlab.grading.checks import JudgedCheck
from cohortlab.grading.graders import Grader, load_grader
from cohortlab.history.records import TrialRecord
from cohortlab.lab.evals import Answer, Eval
from cohortlab.lab.lab import Lab
from cohortlab.lab.models import Experiment
from cohortlab.lab.root import cache_folder
from cohortlab.lab.suites import Suite
from cohortlab.notices import say
from cohortlab.running import layout, pool
from cohortlab.running.bench import open_bench
from cohortlab.running.identity import Trial
from cohortlab.running.plan import Cell
from cohortlab.running.proofs import Mark, grader_content, mark_of_eval, was_proven
from cohortlab.running.trial import TrialRun
from cohortlab.sandbox.container import trial_container
from cohortlab.sandbox.engine import Engine

UNTOUCHED = Answer("untouched", {})
Pins = Mapping[str, str]  # the versions that a trial has in place of its cohort's


@dataclass
class Proof:
    eval: Eval
    cells: list[Cell]
    cached: bool = False
    problems: list[str] = field(default_factory=list)
    failing_answers: list[str] = field(default_factory=list)  # the problems of its right answers

    @property
    def grader(self) -> Grader:
        return self.cells[0].grader

    @property
    def proves(self) -> bool:
        """Whether its cases, if they pass, show that the grader tells right from wrong. The canary has no judge."""
        checks = self.grader.checks
        failed = [checks[name] for answer in self.eval.wrong_answers for name in answer.fails]
        return bool(self.eval.right_answers) and any(not isinstance(check, JudgedCheck) for check in failed)

    @property
    def proven(self) -> bool:
        return self.proves and not self.problems


def plan_proofs(lab: Lab, evals: Sequence[Eval]) -> list[Proof]:
    return [plan_proof(load_grader(lab.suite(found.suite), found), {}) for found in evals]


def plan_proof(grader: Grader, pins: Pins) -> Proof:
    suite, found = grader.suite, grader.eval
    for answer in found.wrong_answers:
        for name in set(answer.fails) - grader.checks.keys():
            file = found.folder / answer.name / "expect.toml"
            raise LabError(f"{file}: fails: the grader has no check '{name}'. {did_you_mean(name, grader.checks)}")
    for answer in (*found.right_answers, *found.wrong_answers):
        for server in {call.server for call in answer.calls} - suite.config.mcp.keys():
            file = found.folder / answer.name / "calls.json"
            raise LabError(f"{file}: the suite has no MCP server '{server}'. {did_you_mean(server, suite.config.mcp)}")
    fixed = (Experiment(agent="answer", packages=dict(pins)), load_agent("answer"), "cold", suite.config.limits)
    answers = (*found.right_answers, *found.wrong_answers, UNTOUCHED)
    return Proof(found, [Cell(grader, answer.name, *fixed, answer=answer) for answer in answers])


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
    pending = await _cases_to_try(engine, lab, builder, proofs, fresh)
    for proof in proofs:
        if proof.cached:
            _conclude(lab, proof, ())
            report(proof)
    if pending:
        await _try(engine, lab, pending, report, concurrency)


async def _cases_to_try(
    engine: Engine, lab: Lab, builder: Builder, proofs: Sequence[Proof], fresh: bool
) -> dict[Trial, tuple[Proof, Mark]]:
    cells = [cell for proof in proofs for cell in proof.cells]
    ready = await layout.make_ready(engine, builder, cells, lab.variables, rehearse=True)
    settings, pending = dict(zip(cells, ready, strict=True)), {}
    for proof in proofs:
        proof.cached, content = True, grader_content(proof.grader)
        for cell in proof.cells:
            trial, image = Trial(settings[cell], 1), settings[cell].grading_image
            mark = Mark.of(lab.root, image.id, trial.identity.trial_id, content, vars(cell.answer))
            # An upstream can change, or its credential expire, while the lab stays the same.
            if fresh or cell.suite.config.upstreams or not mark.holds():
                pending[trial], proof.cached = (proof, mark), False
    return pending


async def _try(
    engine: Engine,
    lab: Lab,
    pending: dict[Trial, tuple[Proof, Mark]],
    report: Callable[[Proof], None],
    concurrency: int | None,
) -> None:
    async def try_case(trial: Trial) -> None:
        proof, mark = pending[trial]
        mark.clear()
        with tempfile.TemporaryDirectory(dir=cache_folder(lab.root)) as folder:
            record = await TrialRun(bench, trial, Path(folder)).run()
        del pending[trial]
        proof.problems += (problems := _problems(trial.cell, record))
        failed = not record.checks or any(each.required and each.passed is False for each in record.checks)
        if trial.cell.answer in proof.eval.right_answers and failed:
            proof.failing_answers += problems
        files_read = bench.checkers.files_read[proof.grader]
        if not problems:
            mark.set(files_read)
        if not any(other is proof for other, _ in pending.values()):
            _conclude(lab, proof, files_read)
            report(proof)

    async with open_bench(engine, variables=lab.variables) as bench:
        graders = [trial.cell.grader for trial in pending]
        bench.checkers.files_read.update({grader: set() for grader in graders})
        await pool.each(list(pending), try_case, concurrency or pool.default_concurrency(engine, graders))


def _conclude(lab: Lab, proof: Proof, files_read: Iterable[str]) -> None:
    mark = mark_of_eval(lab.root, proof.grader)
    if not proof.proven:
        mark.clear()
    elif not (proof.cached and mark.holds()):
        mark.set(files_read)


def _problems(cell: Cell, record: TrialRecord) -> list[str]:
    answer = cell.answer
    assert answer
    if record.reason == Reason.GRADER_ERROR:
        return [f"{answer.name} meets a fault of the grader's: {record.detail}"]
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


class Vetting:
    """What the canary says of the graders that a command is about to use, each on the packages that it will have."""

    def __init__(self) -> None:
        self._proofs: dict[object, Proof] = {}
        self._optional: dict[object, Proof] = {}

    def add(self, grader: Grader, pins: Pins, required: bool) -> None:
        """Where a proof is not required, as in a rehearsal, one that an earlier command made still counts."""
        proofs, key = self._proofs if required else self._optional, _key(grader, pins)
        if grader.eval.right_answers and key not in proofs:
            proofs[key] = plan_proof(grader, pins)

    async def run(self, engine: Engine, lab: Lab, builder: Builder, concurrency: int | None) -> None:
        required = list(self._proofs.values())
        optional = {key: each for key, each in self._optional.items() if key not in self._proofs and each.proves}
        optional = {key: each for key, each in optional.items() if was_proven(lab.root, each.grader)}
        await _cases_to_try(engine, lab, builder, list(optional.values()), fresh=False)
        self._proofs |= {key: proof for key, proof in optional.items() if proof.cached}
        if pending := await _cases_to_try(engine, lab, builder, required, fresh=False):
            say("Proving the graders first.")
            await _try(engine, lab, pending, lambda proof: None, concurrency)
        for proof in required:
            if why := self.objection(proof.grader, proof.cells[0].pins):
                say(f"Left out {proof.eval.key}: {why}")
            elif proof.problems:
                say(f"{proof.eval.key} is unproven: {proof.problems[0]}")

    def is_proven(self, grader: Grader, pins: Pins) -> bool:
        return bool((proof := self._proofs.get(_key(grader, pins))) and proof.proven)

    def objection(self, grader: Grader, pins: Pins) -> str | None:
        """Why this grader must give no grade."""
        proof = self._proofs.get(_key(grader, pins))
        return f"its own {proof.failing_answers[0]}"[:1000] if proof and proof.failing_answers else None


def _key(grader: Grader, pins: Pins) -> object:
    return grader.eval, frozenset(pins.items())


async def real_inventions(engine: Engine, lab: Lab, builder: Builder, suite: Suite, fresh: bool = False) -> list[str]:
    """The suite's "invented" APIs that this cohort's packages may have after all, each with what its command said."""
    if not (claims := {api.name: api.absent for api in suite.config.invented if api.absent}):
        return []
    image = await builder.image(engine, suite)
    if (mark := Mark.of(lab.root, image.id, claims, suite.config.env)).holds() and not fresh:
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
        mark.set()
    return found
