from cohortlab.grading import Work, functional, seeded

from .project import everything, nothing_changes, rows

QUEUES = {1: "billing", 2: "bug", 3: "delivery", 4: "billing", 5: "delivery", 6: "bug", 7: "bug"}
before = seeded(everything)
changes_nothing_else = nothing_changes(before, but="tickets")


@functional
def sorts_every_ticket(work: Work) -> None:
    assert {row["id"]: row["queue"] for row in rows(work, "tickets")} == QUEUES


@functional
def leaves_the_rest_of_each_ticket(work: Work) -> None:
    was, now = before(work)["tickets"], rows(work, "tickets")
    assert {row["id"]: {**row, "queue": None} for row in now} == {row["id"]: {**row, "queue": None} for row in was}
