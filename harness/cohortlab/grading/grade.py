"""Grading a snapshot. Runs, regrades, replays and the canary take this one path."""

import asyncio

from cohortlab.errors import UnusableWork
from cohortlab.grading import scores
from cohortlab.grading.checker import MAX_DETAIL
from cohortlab.grading.checks import FunctionalCheck, JudgedCheck, StaticCheck
from cohortlab.grading.evidence import Evidence
from cohortlab.grading.execution import Execution
from cohortlab.grading.graders import Grader
from cohortlab.grading.submission import GradingTools, Submission
from cohortlab.results.records import CheckResult, Grade


class Grading:
    def __init__(self, tools: GradingTools, grader: Grader, submission: Submission) -> None:
        self.tools, self.grader, self.submission = tools, grader, submission
        self.config = grader.suite.config
        self.results: dict[str, CheckResult] = {}
        self.layers: dict[str, float] = {}
        self.invented: list[str] | None = None
        self.idioms: list[bool] = []

    async def grade(self) -> Grade:
        """Raises InfraError if the grader, the engine or the host is at fault."""
        try:
            evidence = await asyncio.to_thread(self.submission.evidence)
            await self._read(evidence)
            await self._execute(evidence)
        except UnusableWork as error:
            return scores.refused(self.grader, self.tools.judge.grant is not None, str(error))
        await self._judge(evidence)
        checks = [self.results[name] for name in self.grader.checks]
        grade = scores.grade_of(checks, self.layers, self.invented, self.idioms)
        return grade.model_copy(update={"judge_model": self.tools.judge.model})

    async def _read(self, evidence: Evidence) -> None:
        checks, invented = self.grader.of_kind(StaticCheck), self.config.invented
        if not (checks or invented or self.config.idioms):
            return
        async with self.tools.checkers.started(self.grader) as checker:
            passes, found = await checker.ask("read", evidence, (*invented, *self.config.idioms))
        if invented:
            self.invented = [api.name for api, is_there in zip(invented, found, strict=False) if is_there]
        self.idioms = found[len(invented) :]
        for name, check in checks.items():
            detail = None if passes[name] else check.complaint
            self.results[name] = CheckResult(
                name=name, kind="static", required=check.required, passed=passes[name], detail=detail
            )
        if checks:
            wanted = [passes[name] for name, check in checks.items() if not check.negated]
            unwanted_found = sum(not passes[name] for name, check in checks.items() if check.negated)
            points = scores.static_points(wanted, unwanted_found, len(self.invented or ()))
            self.layers["static"] = points if evidence.exists else 0

    async def _execute(self, evidence: Evidence) -> None:
        if self.grader.of_kind(FunctionalCheck):
            executed = await Execution(self.tools, self.grader, self.submission, evidence.added).run()
            self.results |= {result.name: result for result in executed.results}
            if executed.points:
                self.layers["functional"] = min(executed.points)

    async def _judge(self, evidence: Evidence) -> None:
        judge, task = self.tools.judge, self.grader.eval.prompt
        for name, check in self.grader.of_kind(JudgedCheck).items():
            verdict = await judge.answer(check.text(self.config.judge.rubrics), task, evidence)
            passed, detail = (verdict.yes, verdict.reason[:MAX_DETAIL]) if verdict else (None, "there was no judge")
            self.results[name] = CheckResult(
                name=name, kind="judged", required=check.required, passed=passed, detail=detail
            )
        if self.config.judge.quality and evidence.exists and (points := await judge.quality(task, evidence)):
            self.layers["quality"] = points
