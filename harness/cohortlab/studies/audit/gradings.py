"""Grading an audit's cases: a few at a time, within a time limit, and only those that have changed."""

import asyncio
import math
import re
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cohortlab.clock import Clock
from cohortlab.concurrency import for_each
from cohortlab.errors import CohortlabError, Reason
from cohortlab.lab.evals import Answer
from cohortlab.notices import say
from cohortlab.results.audits import Verdict
from cohortlab.running.cases import Tried, try_answer
from cohortlab.running.identity import PreparedCell
from cohortlab.running.proofs import ProofMark, grader_content
from cohortlab.running.resources import Resources
from cohortlab.text import count

QUIET_S = 15  # the longest wait for a line of progress, while gradings end
GRACE_S, SLOWER = 10, 3  # a case hangs if it takes this much more than so many times the right answer's time
MAX_PRINTED = 2**20
FAILED_TEST = re.compile(r"AssertionError|DID NOT RAISE|\bexpect\(|Failed test|^not ok ", re.MULTILINE)
FINDINGS = (Reason.GRADER_ERROR, Reason.STAND_IN_GAP)  # any other reason for no grade is the machine's


class Seen(NamedTuple):
    """What one grading showed."""

    verdict: Verdict
    detail: str | None
    checks: dict[str, bool | None]
    errors: int  # commands and tool calls that failed, apart from a runner whose test did
    printed: Sequence[tuple[str, str]] = ()
    seconds: float = 0

    @classmethod
    def of(cls, tried: Tried, seconds: float) -> Seen:
        ended = [each.stdout + each.stderr for _, each in tried.commands if each.exit_code]
        record, errors = tried.record, tried.failed_calls + sum(not FAILED_TEST.search(each) for each in ended)
        failed = [f"{each.name}: {each.detail}" for each in record.checks if each.required and each.passed is False]
        verdicts: dict[str, Verdict] = {"pass": "passed", "fail": "caught", "unverified": "left_to_the_judge"}
        verdict = "caught" if failed or not (record.checks or record.reason) else verdicts.get(record.outcome)
        printed = [(text, each.stdout) for text, each in tried.commands if text and len(each.stdout) <= MAX_PRINTED]
        detail = f"{record.reason}: {record.detail}" if record.reason else next(iter(failed), record.detail)
        checks = {each.name: each.passed for each in record.checks}
        return cls(verdict or "no_grade", detail, checks, errors, printed, seconds)


class Gradings:
    """Of all of one command's cases."""

    def __init__(self, root: Path, resources: Resources, room: int, fresh: bool) -> None:
        self.root, self.resources, self.fresh = root, resources, fresh
        self._room, self._graded, self._told = asyncio.Semaphore(room), 0, time.monotonic()

    async def of(self, prepared: PreparedCell, answers: Sequence[Answer], right: Seen | None = None) -> list[Seen]:
        """At once, as far as there is room. Without `right`, these are the gradings of the right answer."""
        seen, content = dict[int, Seen](), await asyncio.to_thread(grader_content, prepared.cell.grader)
        self.resources.checkers.files_read.setdefault(prepared.cell.grader, set())

        async def grade(number: int) -> None:
            case = replace(prepared, cell=replace(prepared.cell, answer=answers[number]))
            mark = ProofMark.of_case(self.root, case, content, "audit", None if right else (number, len(answers)))
            # An upstream can change while the lab stays the same.
            kept = None if self.fresh or case.cell.suite.config.upstreams else mark.finding()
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
                tried = await Clock().limit(try_answer(resources, case, self.root), limit)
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
