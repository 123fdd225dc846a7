from cohortlab.grading import Work, functional, seeded

from .project import from_logs
from .replies import ends_with, stated

truth = seeded(from_logs)
ends_with_the_two_lines = ends_with("Function", "Failures")


@functional
def names_the_function(work: Work) -> None:
    assert stated(work, "Function") == {truth(work)["function"]}


@functional
def counts_its_failures(work: Work) -> None:
    assert stated(work, "Failures") == {str(truth(work)["failures"])}
