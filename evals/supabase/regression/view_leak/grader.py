from cohortlab.grading import Work, functional, seeded

from .callers import two_users, visitor
from .project import insert, rows_survive, state

before = seeded(state)
keeps_existing_rows = rows_survive(before)


@functional
def customers_get_their_own_totals(work: Work) -> None:
    ana, ben = two_users(work)
    for user, cents in ((ana, 1200), (ana, 300), (ben, 999)):
        insert(work, "purchases", customer_id=user.id, cents=cents, bought_on="2026-05-14")
    for user, total in ((ana, 1500), (ben, 999)):
        own = {"customer_id": user.id, "month": "2026-05", "total_cents": total}
        assert user.does("from('monthly_spend').select()") == [own]


@functional
def visitors_get_nothing(work: Work) -> None:
    assert visitor(work).sees("monthly_spend", "month") == visitor(work).sees("purchases", "cents") == []
