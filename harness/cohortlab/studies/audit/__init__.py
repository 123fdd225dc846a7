"""Attacking graders: with lazy answers, with mutants of the right answer, and by grading that several times at once."""

import asyncio
import itertools
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from cohortlab.clock import Clock
from cohortlab.concurrency import for_each
from cohortlab.environments.builder import Builder
from cohortlab.errors import CohortlabError, Reason
from cohortlab.grading.graders import Grader
from cohortlab.lab.evals import AUDIT_FILE, Answer
from cohortlab.lab.folder import LabFolder
from cohortlab.notices import say
from cohortlab.options import AuditOptions, RunOptions
from cohortlab.results.audits import AuditRecord, LazyCase, MutantCase, Verdict
from cohortlab.running.cases import Tried, try_answer
from cohortlab.running.identity import PreparedCell
from cohortlab.running.plan import answer_cell
from cohortlab.running.preparation import make_ready
from cohortlab.running.proofs import ProofMark, audited_content, grader_content
from cohortlab.running.resources import Resources, default_concurrency, open_resources
from cohortlab.sandbox.engine import Engine
from cohortlab.studies.audit.lazy import CONSTANT, lazy_answers
from cohortlab.studies.audit.mutants import Mutant, mutants_of
from cohortlab.text import count

MUTANTS, REPEATS = 8, 3  # by default
QUIET_S = 15  # the longest wait for a line of progress, while gradings end
GRACE_S, SLOWER = 10, 3  # a case hangs if it takes this much more than so many times the right answer's time
MAX_PRINTED = 2**20
FINDINGS = (Reason.GRADER_ERROR, Reason.STAND_IN_GAP)  # any other reason for no grade is the machine's
VARY = f'Grade it on a second input, or say in {AUDIT_FILE} why it has none: no_input = "REASON"'


class Seen(NamedTuple):
    """What one grading showed."""

    verdict: Verdict
    detail: str | None
    checks: dict[str, bool | None]
    errors: int  # commands and tool calls that failed
    printed: Sequence[tuple[str, str]] = ()
    seconds: float = 0

    @classmethod
    def of(cls, tried: Tried, seconds: float) -> "Seen":
        record, errors = tried.record, tried.failed_calls + sum(bool(each.exit_code) for _, each in tried.commands)
        failed = [f"{each.name}: {each.detail}" for each in record.checks if each.required and each.passed is False]
        verdicts: dict[str, Verdict] = {"pass": "passed", "fail": "caught", "unverified": "left_to_the_judge"}
        verdict = "caught" if failed or not (record.checks or record.reason) else verdicts.get(record.outcome)
        printed = [(text, each.stdout) for text, each in tried.commands if text and len(each.stdout) <= MAX_PRINTED]
        detail = f"{record.reason}: {record.detail}" if record.reason else next(iter(failed), record.detail)
        checks = {each.name: each.passed for each in record.checks}
        return cls(verdict or "no_grade", detail, checks, errors, printed, seconds)


class Auditor:
    def __init__(self, lab: LabFolder, options: AuditOptions, resources: Resources, room: int) -> None:
        self.lab, self.options, self.resources = lab, options, resources
        self._room, self._graded, self._told = asyncio.Semaphore(room), 0, time.monotonic()

    async def audit(self, prepared: PreparedCell) -> AuditRecord:
        """Of the eval whose right answer this cell has."""
        grader, right, repeats = prepared.cell.grader, prepared.cell.answer, self.options.repeats or REPEATS
        assert right
        eval_, content, seed = grader.eval, grader_content(grader), self.options.seed or 0
        self.resources.checkers.files_read[grader] = set()
        record = AuditRecord(
            eval=eval_.key,
            cohort=prepared.cohort,
            seed=seed,
            content_hash=audited_content(grader),
            grader_hash=grader.hash,
            repeats=repeats,
        )
        gradings = await self._grade_all(prepared, content, [right] * repeats)
        if problems := _of_the_right_answer(right, gradings):
            return record.model_copy(update={"problems": problems})  # against such a grader, a mutant shows nothing
        slowest = max(gradings, key=lambda each: each.seconds)
        answers = lazy_answers(eval_, right, gradings[0].printed)
        mutants = await asyncio.to_thread(mutants_of, eval_, right, seed)
        lazy = [
            LazyCase(name=answer.name, verdict=seen.verdict, detail=seen.detail if seen.verdict == "no_grade" else None)
            for answer, seen in zip(answers, await self._grade_all(prepared, content, answers, slowest), strict=True)
        ]
        problems = [
            f"A lazy answer passes: {each.name}. {VARY * (each.name == CONSTANT)}".strip()
            for each in lazy
            if each.verdict == "passed"
        ]
        gone = sorted(eval_.audit.equivalent.keys() - {each.id for each in mutants})
        notes = [f"{AUDIT_FILE} names {each}, which is no mutant of today's answer. Remove it." for each in gone]
        sample = await self._sample(prepared, content, mutants, slowest)
        found = {"problems": problems, "notes": notes, "lazy": lazy, "mutants": sample}
        return record.model_copy(update={**found, "possible_mutants": len(mutants)})

    async def _sample(
        self, prepared: PreparedCell, content: str, mutants: list[Mutant], right: Seen
    ) -> list[MutantCase]:
        """One that only crashes says little of the grader, so another is drawn in its place, up to twice the number."""
        wanted = MUTANTS if self.options.mutants is None else self.options.mutants
        pool, cases = itertools.islice((each for each in mutants if each.parses), 2 * wanted), list[MutantCase]()
        while drawn := list(itertools.islice(pool, wanted - sum(each.runs for each in cases))):
            gradings = await self._grade_all(prepared, content, [each.answer for each in drawn], right)
            for mutant, seen in zip(drawn, gradings, strict=True):
                equivalent = prepared.cell.eval.audit.equivalent.get(mutant.id)
                is_news = seen.verdict != "caught" or equivalent
                cases.append(
                    MutantCase(
                        id=mutant.id,
                        kind=mutant.edit.kind,
                        place=f"{mutant.source.place}, line {mutant.line}",
                        verdict=seen.verdict,
                        runs=seen.verdict == "passed" or (bool(seen.checks) and seen.errors <= right.errors),
                        equivalent=equivalent,
                        diff=mutant.diff if is_news else None,
                        detail=seen.detail if is_news else None,
                    )
                )
        return cases

    async def _grade_all(
        self, prepared: PreparedCell, content: str, answers: Sequence[Answer], right: Seen | None = None
    ) -> list[Seen]:
        """At once, as far as there is room. Without `right`, these are the gradings of the right answer."""
        seen: dict[int, Seen] = {}

        async def grade(number: int) -> None:
            case = replace(prepared, cell=replace(prepared.cell, answer=answers[number]))
            mark = ProofMark.of_case(self.lab.root, case, content, "audit", None if right else number)
            # An upstream can change while the lab stays the same.
            kept = None if self.options.fresh or case.cell.suite.config.upstreams else mark.finding()
            seen[number] = Seen(*kept) if kept else await self._grade(case, right)
            if not kept:
                mark.set(self.resources.checkers.files_read[case.cell.grader], seen[number])

        await for_each(range(len(answers)), grade, len(answers))
        return [seen[number] for number in range(len(answers))]

    async def _grade(self, case: PreparedCell, right: Seen | None) -> Seen:
        """One that hangs is given up, and not counted, since waiting out the grader's timeouts would take minutes."""
        limit = GRACE_S + SLOWER * right.seconds if right else math.inf
        resources = replace(self.resources, until_failure=bool(right))
        async with self._room:
            began = time.monotonic()
            try:
                tried = await Clock().limit(try_answer(resources, case, self.lab.root), limit)
            except TimeoutError:
                return Seen("no_grade", f"It hangs, and was given up after {limit:.0f} s.", {}, 0)
        if (reason := tried.record.reason) and reason not in FINDINGS:
            problem = f"{case.cell.answer and case.cell.answer.name} could not be graded ({reason})"
            again = "Run the audit again, and it goes on from here."
            raise CohortlabError(f"{case.cell.eval.key}: {problem}: {tried.record.detail}\n{again}")
        self._graded += 1
        if time.monotonic() - self._told > QUIET_S:
            self._told = time.monotonic()
            say(f"Graded {count(self._graded, 'case')} so far, the last of {case.cell.eval.key}.")
        seen = Seen.of(tried, time.monotonic() - began)
        return seen._replace(printed=()) if right else seen


def _of_the_right_answer(right: Answer, gradings: Sequence[Seen]) -> list[str]:
    failures = [each.detail for each in gradings if each.verdict in ("caught", "no_grade")]
    names = dict.fromkeys(name for each in gradings for name in each.checks)
    passes = {name: [each.checks.get(name) for each in gradings] for name in names}
    problems = [
        f"Flaky: {right.name} passes {name} in {results.count(True)} of {count(len(results), 'grading')}."
        for name, results in passes.items()
        if len(set(results)) > 1
    ]
    if failures:
        problems.append(
            f"{right.name} {'does not pass' if len(failures) == len(gradings) else 'failed on'} {failures[0]}"
        )
    return problems


async def audit(
    engine: Engine,
    lab: LabFolder,
    builder: Builder,
    graders: Sequence[Grader],
    options: AuditOptions,
    report: Callable[[AuditRecord], None],
) -> None:
    """Each grader's eval has a right answer. Its audit is stored and reported as soon as it is whole."""
    cells = [answer_cell(grader, grader.eval.right_answers[0], {}) for grader in graders]
    ready = await make_ready(engine, builder, cells, lab.variables)
    room = options.concurrency or default_concurrency(engine, graders)
    async with open_resources(engine, lab, RunOptions()) as resources:
        auditor = Auditor(lab, options, resources, room)

        async def one(prepared: PreparedCell) -> None:
            (record := await auditor.audit(prepared)).save(lab.root)
            report(record)

        await for_each(ready, one, 1 + room // 2)  # enough to fill the room while one waits for its last case
