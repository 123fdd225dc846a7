"""Grading a snapshot. Runs and the canary take this one path."""

import asyncio
import traceback
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from cohortlab.files import Tree
from cohortlab.grading import scores
from cohortlab.grading.checks import FunctionalCheck, StaticCheck
from cohortlab.grading.evidence import Evidence
from cohortlab.grading.graders import Grader
from cohortlab.grading.work import Work
from cohortlab.history.records import CheckResult, Grade
from cohortlab.lab.evals import Eval
from cohortlab.lab.suites import Suite
from cohortlab.sandbox.container import CommandFailed, trial_container
from cohortlab.sandbox.engine import Engine
from cohortlab.transcript import Transcript

MAX_DETAIL = 2000


@dataclass(frozen=True)
class Submission:
    """What an agent left, and what it was given."""

    archive: Path
    transcript: Transcript
    start: Tree
    context_files: Tree


async def grade(engine: Engine, image: str, suite: Suite, found: Eval, grader: Grader, submission: Submission) -> Grade:
    results, layers, invented, idioms = await asyncio.to_thread(_read, suite, grader, submission)
    if functional := {name: check for name, check in grader.checks.items() if isinstance(check, FunctionalCheck)}:
        async with trial_container(engine, image, suite.config.limits) as container:
            await container.restore(submission.archive)
            work = Work(container, found.folder, submission.transcript, suite.config.env)
            executed = await asyncio.to_thread(_execute, functional, work, suite.folder)
            # This raises if the container was lost, which a check may have caught or taken for a failure.
            await container.stop_processes()
        results |= {result.name: result for result, _ in executed}
        if required := [points for result, points in executed if result.required]:
            layers["functional"] = min(required)
    return scores.grade_of([results[name] for name in grader.checks], layers, invented, idioms)


def _read(
    suite: Suite, grader: Grader, submission: Submission
) -> tuple[dict[str, CheckResult], dict[str, float], list[str] | None, list[bool]]:
    evidence = Evidence(submission.archive, submission.transcript, submission.start, submission.context_files.values())
    config = suite.config
    invented = [api.name for api in config.invented if api.found_in(evidence.text("code"))] if config.invented else None
    idioms = [idiom.found_in(evidence.text("code")) for idiom in config.idioms]
    results, wanted, unwanted_found = {}, [], 0
    for name, check in grader.checks.items():
        if isinstance(check, StaticCheck):
            passed = check.passes(evidence)
            detail = None if passed else check.complaint
            results[name] = CheckResult(name=name, kind="static", required=check.required, passed=passed, detail=detail)
            if check.negated:
                unwanted_found += not passed
            else:
                wanted.append(passed)
    points = scores.static_points(wanted, unwanted_found, len(invented or ())) if evidence.exists else 0
    return results, {"static": points} if results else {}, invented, idioms


def _execute(checks: Mapping[str, FunctionalCheck], work: Work, suite: Path) -> list[tuple[CheckResult, int]]:
    executed = []
    for name, check in checks.items():
        points, detail = scores.PASSED, None
        work.last_event = ""
        try:
            assert check.run(work) is not False, "the check returned False"
        except (Exception, SystemExit) as error:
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
