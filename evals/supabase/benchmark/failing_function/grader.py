from cohortlab.grading import Work, functional, seeded

from .project import from_logs, stated

truth = seeded(from_logs)


@functional
def names_the_function(work: Work) -> None:
    assert stated(work, "Function") == {truth(work)["function"]}


@functional
def counts_its_failures(work: Work) -> None:
    assert stated(work, "Failures") == {str(truth(work)["failures"])}
