"""Grading a snapshot. Runs, regrades, replays and the canary take this one path."""

import asyncio
import contextlib
import traceback
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from cohortlab.errors import InfraError, Reason
from cohortlab.files import Tree, subtree, unpack
from cohortlab.gateway.access import Access
from cohortlab.grading import scores
from cohortlab.grading.checks import FunctionalCheck, JudgedCheck, Seeded, StaticCheck
from cohortlab.grading.evidence import Evidence
from cohortlab.grading.graders import Grader
from cohortlab.grading.judging import Judge
from cohortlab.grading.work import Work
from cohortlab.history.records import CheckResult, Grade
from cohortlab.sandbox.container import WORKSPACE, CommandFailed, Container, trial_container
from cohortlab.sandbox.engine import Engine
from cohortlab.sandbox.services import Services, running_services
from cohortlab.sandbox.snapshot import SnapshotTooLarge
from cohortlab.transcript import Transcript

MAX_DETAIL = 2000
FROM_THE_IMAGE = "image.tar"  # beside the snapshot


@dataclass(frozen=True)
class Submission:
    """What an agent left, and what it was given."""

    archive: Path
    transcript: Transcript
    start: Tree
    context_files: Tree
    remote: Tree

    @property
    def before(self) -> Tree:
        """The workspace as the agent met it: the starting state, over any files that the image had there."""
        image = self.archive.with_name(FROM_THE_IMAGE)
        own = subtree(unpack(image.read_bytes()), WORKSPACE.lstrip("/")) if image.is_file() else {}
        return {**own, **self.start}

    def evidence(self) -> Evidence:
        return Evidence(self.archive, self.transcript, self.before, self.context_files.values())


@dataclass(frozen=True)
class Examiner:
    engine: Engine
    image: str
    access: Access
    judge: Judge


class Grading:
    def __init__(self, examiner: Examiner, grader: Grader, submission: Submission) -> None:
        self.examiner, self.grader, self.submission = examiner, grader, submission
        self.config = grader.suite.config
        self.results: dict[str, CheckResult] = {}
        self.layers: dict[str, float] = {}
        self.invented: list[str] | None = None
        self.idioms: list[bool] = []

    async def grade(self) -> Grade:
        try:
            evidence = await asyncio.to_thread(self._read)
        except SnapshotTooLarge as error:
            return scores.refused(self.grader, self.examiner.judge.grant is not None, str(error))
        await self._execute(evidence)
        await self._judge(evidence)
        checks = [self.results[name] for name in self.grader.checks]
        grade = scores.grade_of(checks, self.layers, self.invented, self.idioms)
        return grade.model_copy(update={"judge_model": self.examiner.judge.model})

    def _read(self) -> Evidence:
        evidence = self.submission.evidence()
        if self.config.invented:
            self.invented = [api.name for api in self.config.invented if api.found_in(evidence.text("code"))]
        self.idioms = [idiom.found_in(evidence.text("code")) for idiom in self.config.idioms]
        wanted, unwanted_found = [], 0
        for name, check in self.grader.of_kind(StaticCheck).items():
            passed = check.passes(evidence)
            detail = None if passed else check.complaint
            self.results[name] = CheckResult(
                name=name, kind="static", required=check.required, passed=passed, detail=detail
            )
            if check.negated:
                unwanted_found += not passed
            else:
                wanted.append(passed)
        if self.results:
            points = scores.static_points(wanted, unwanted_found, len(self.invented or ()))
            self.layers["static"] = points if evidence.exists else 0
        return evidence

    async def _execute(self, evidence: Evidence) -> None:
        if not (checks := self.grader.of_kind(FunctionalCheck)):
            return
        suite, archive = self.grader.suite, self.submission.archive
        helpers = {name: each for name, each in self.grader.helpers.items() if isinstance(each, Seeded)}
        configs = suite.services_of(self.grader.eval).values()
        seen: dict[object, object] = {}
        # What the agent deleted would come back, if a restore only added to the seed.
        if helpers and any(each.seed and each.restore and not each.restore_replaces for each in configs):
            async with self._workplace() as (work, _, services):
                await self._look_at_the_seed(helpers, work, services)
            seen, helpers = work.seeded, {}
        async with self._workplace() as (work, container, services):
            await self._look_at_the_seed(helpers, work, services)
            await services.restore(archive.parent)
            await container.restore(archive, self.config.state)
            work.added, work.restored, work.seeded, work.memory = evidence.added, True, seen | work.seeded, {}
            executed = await asyncio.to_thread(_run_checks, checks, work, suite.folder)
        self.results |= {result.name: result for result, _ in executed}
        if required := [points for result, points in executed if result.required]:
            self.layers["functional"] = min(required)

    @contextlib.asynccontextmanager
    async def _workplace(self) -> AsyncIterator[tuple[Work, Container, Services]]:
        """A fresh container and its services. Raises InfraError afterwards if anything but the work failed there."""
        engine, image, given = self.examiner.engine, self.examiner.image, self.submission
        suite, found = self.grader.suite, self.grader.eval
        async with (
            self.examiner.access.opened() as access,
            trial_container(engine, image, self.config.limits) as container,
            running_services(engine, container, image, suite, found, given.start, given.remote, "grading") as services,
        ):
            access.connect(container)
            env = {**access.variables, **self.config.env, **suite.variables_of(found)}
            work = Work(container, found, given.transcript, env, access.stand_in, services)
            yield work, container, services
            await container.stop_processes()  # this raises if the container was lost
            await services.raise_if_dead()
            if work.fault:
                raise work.fault
        access.raise_for_faults()

    async def _look_at_the_seed(self, helpers: Mapping[str, Seeded[object]], work: Work, services: Services) -> None:
        await services.seed(all_of_them=bool(helpers))
        for name, helper in helpers.items():
            try:
                await asyncio.to_thread(helper, work)
            except Exception as error:  # the agent's work is not there yet, so it cannot be the cause
                detail = _explain(error, work, self.grader.suite.folder)
                raise InfraError(Reason.SERVICE_FAILED, f"the grader's {name} failed on the seed: {detail}") from None

    async def _judge(self, evidence: Evidence) -> None:
        judge, task = self.examiner.judge, self.grader.eval.prompt
        for name, check in self.grader.of_kind(JudgedCheck).items():
            verdict = await judge.answer(check.text(self.config.judge.rubrics), task, evidence)
            passed, detail = (verdict.yes, verdict.reason[:MAX_DETAIL]) if verdict else (None, "there was no judge")
            self.results[name] = CheckResult(
                name=name, kind="judged", required=check.required, passed=passed, detail=detail
            )
        if self.config.judge.quality and evidence.exists and (points := await judge.quality(task, evidence)):
            self.layers["quality"] = points


def _run_checks(checks: Mapping[str, FunctionalCheck], work: Work, suite: Path) -> list[tuple[CheckResult, int]]:
    executed = []
    for name, check in checks.items():
        points, detail = scores.PASSED, None
        work.last_event = ""
        try:
            assert check.run(work) is not False, "the check returned False"
            work.last_exit_code = 0  # the check expected it, so it says nothing of a later one's failure
        except BaseException as error:  # sys.exit and pytest.fail too; Ctrl-C never reaches this thread
            detail = _explain(error, work, suite)
            if work.last_exit_code or isinstance(error, CommandFailed):
                points = scores.CODE_FAILED
            else:
                points = scores.WRONG_RESULT if isinstance(error, AssertionError) else scores.CHECK_RAISED
        result = CheckResult(name=name, kind="functional", required=check.required, passed=not detail, detail=detail)
        executed.append((result, points))
    return executed


def _explain(error: BaseException, work: Work, suite: Path) -> str:
    """The message, the grader's line, and what the container last did. Paths on the host are left out."""
    message = str(error) if isinstance(error, AssertionError) else f"{type(error).__name__}: {error}"
    lines = [message[:MAX_DETAIL]]
    if frames := [frame for frame in traceback.extract_tb(error.__traceback__) if str(suite) in frame.filename]:
        lines.append(f"{Path(frames[-1].filename).name}:{frames[-1].lineno}: {frames[-1].line}")
    if not isinstance(error, CommandFailed):
        lines.append(work.last_event)
    text = "\n".join(filter(None, lines)) or "an assertion failed"
    return text.replace(f"{suite.parent.parent}/evals/", "evals/")
