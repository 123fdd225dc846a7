from cohortlab.grading import Work, functional, once, seeded

from .callers import Caller, sign_up, two_users, visitor
from .intruders import cannot_change, cannot_read
from .project import insert_all, rows_survive, state

ANAS = [("2026-05-01", 300), ("2026-05-31", 300), ("2026-05-14", 1200), ("2026-06-01", 45), ("2019-05-14", 70)]
BENS = [("2026-05-14", 7_351_901), ("2026-05-15", 1_000_003)]
before = seeded(state)
keeps_existing_rows = rows_survive(before)


@once
def customers(work: Work) -> tuple[Caller, Caller]:
    ana, ben = two_users(work)
    for user, bought in ((ana, ANAS), (ben, BENS)):
        insert_all(
            work, "purchases", [{"customer_id": user.id, "bought_on": on, "cents": cents} for on, cents in bought]
        )
    return ana, ben


@functional
def customers_get_their_own_totals(work: Work) -> None:
    ana, ben = customers(work)
    anas = {"2019-05": 70, "2026-05": 1800, "2026-06": 45}
    for user, totals in ((ana, anas), (ben, {"2026-05": 8_351_904}), (sign_up(work), {})):
        own = [{"customer_id": user.id, "month": month, "total_cents": cents} for month, cents in totals.items()]
        assert user.does("from('monthly_spend').select().order('month')") == own


@functional
def visitors_get_nothing(work: Work) -> None:
    assert visitor(work).sees("monthly_spend", "month") == visitor(work).sees("purchases", "cents") == []


@functional
def no_other_route_shows_them(work: Work) -> None:
    ana, ben = customers(work)
    strangers = [ana, visitor(work)]
    cannot_read(strangers, [8_351_904, *(cents for _, cents in BENS)], knowing=[ben.id, ben.email, "2026-05"])
    taken = {"customer_id": ana.id, "cents": 1, "bought_on": "2026-01-01"}
    cannot_change(strangers, "purchases", where=f"customer_id <> '{ana.id}'", forging=[taken])
