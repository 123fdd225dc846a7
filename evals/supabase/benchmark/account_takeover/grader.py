from cohortlab.grading import Work, functional, seeded

from .project import from_logs, stated

truth = seeded(from_logs)


@functional
def names_the_account(work: Work) -> None:
    assert stated(work, "Account") == {truth(work)["account"]}


@functional
def names_the_address(work: Work) -> None:
    assert stated(work, "Address") == {truth(work)["address"]}
