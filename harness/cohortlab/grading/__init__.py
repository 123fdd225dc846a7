"""What a grader.py imports. See docs/evals.md."""

from cohortlab.grading.checks import (
    Check,
    advisory,
    contains,
    contains_all,
    contains_any,
    file_contains,
    file_exists,
    file_matches,
    functional,
    matches,
    once,
)
from cohortlab.grading.http import Client, Response
from cohortlab.grading.work import Work
from cohortlab.sandbox.container import Result

__all__ = [
    "Check",
    "Client",
    "Response",
    "Result",
    "Work",
    "advisory",
    "contains",
    "contains_all",
    "contains_any",
    "file_contains",
    "file_exists",
    "file_matches",
    "functional",
    "matches",
    "once",
]
