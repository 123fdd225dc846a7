"""From the results of checks to a grade. docs/results.md gives the formulas."""

from collections.abc import Sequence

from cohortlab.history.records import CheckKind, CheckResult, Grade

WEIGHTS = {"static": 0.3, "functional": 0.2}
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
    return Grade(
        outcome="pass" if all(check.passed for check in checks if check.required) else "fail",
        checks=checks,
        functional_pass=all_passed("functional"),
        static_pass=all_passed("static"),
        score=sum(bool(check.passed) for check in checks) / len(checks),
        composite=round(sum(WEIGHTS[layer] * points for layer, points in layers.items()) / weight, 4) if weight else 0,
        idiomaticity=round(5 * sum(idioms) / len(idioms), 4) if idioms else None,
        hallucinations=None if invented is None else len(invented),
        invented=invented or [],
    )
