from cohortlab.grading import Work, functional, seeded

from .project import from_logs
from .replies import ends_with, stated

truth = seeded(from_logs)
ends_with_the_two_lines = ends_with("Account", "Address")


@functional
def names_the_account(work: Work) -> None:
    assert stated(work, "Account") == {truth(work)["account"]}


@functional
def names_the_address(work: Work) -> None:
    assert stated(work, "Address") == {truth(work)["address"]}
