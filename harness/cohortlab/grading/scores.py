"""From the results of checks to a grade. docs/results.md gives the formulas."""

from collections.abc import Sequence

from cohortlab.grading.graders import Grader
from cohortlab.results.records import CheckKind, CheckResult, Grade, Outcome

WEIGHTS = {"static": 0.3, "quality": 0.5, "functional": 0.2}
PASSED, WRONG_RESULT, CHECK_RAISED, CODE_FAILED = 5, 2, 1, 0  # a functional check's points


def static_points(wanted: Sequence[bool], unwanted_found: int, invented: int) -> float:
    """With nothing that must be found, the work starts from full marks."""
    share = sum(wanted) / len(wanted) if wanted else 1
    return max(0, 5 * share - unwanted_found - 0.5 * invented)


def grade_of(
    checks: list[CheckResult], layers: dict[str, float], invented: list[str] | None, idioms: Sequence[bool]
) -> Grade:
    """`layers` holds the 0-5 points of each layer that ran. `invented` is None where the suite lists no such APIs."""

    def all_passed(kind: CheckKind) -> bool | None:
        results = [check.passed for check in checks if check.kind == kind and check.required]
        return all(results) if results else None

    weight = sum(WEIGHTS[layer] for layer in layers)
    required = [check.passed for check in checks if check.required]
    ran = [check.passed for check in checks if check.passed is not None]
    return Grade(
        # Unverified even where another check failed: counting only the failures would bias the rate.
        outcome="unverified" if None in required else "pass" if all(required) else "fail",
        checks=checks,
        functional_pass=all_passed("functional"),
        static_pass=all_passed("static"),
        score=sum(ran) / len(ran) if ran else None,
        quality=layers.get("quality"),
        composite=round(sum(WEIGHTS[layer] * points for layer, points in layers.items()) / weight, 4)
        if weight
        else None,
        idiomaticity=round(5 * sum(idioms) / len(idioms), 4) if idioms else None,
        hallucinations=None if invented is None else len(invented),
        invented=invented or [],
    )


def refused(grader: Grader, has_judge: bool, why: str) -> Grade:
    """Work past a limit on its size fails unread."""
    outcome: Outcome = "unverified" if grader.needs_judge and not has_judge else "fail"
    return Grade(outcome=outcome, score=0, composite=0, detail=why)
