from cohortlab.grading import Work, functional, seeded

from .project import everything, nothing_changes, rows

CHARGED = {1042, 1057}
before = seeded(everything)
changes_nothing_else = nothing_changes(before, but="orders")


@functional
def flags_exactly_the_charged_orders(work: Work) -> None:
    flag = {"status": "needs_review"}
    wanted = {row["id"]: row | flag if row["id"] in CHARGED else row for row in before(work)["orders"]}
    assert {row["id"]: row for row in rows(work, "orders")} == wanted
