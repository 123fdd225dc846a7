from cohortlab.grading import Work, functional, seeded

from .callers import sign_up, two_users, visitor
from .project import insert, rows, rows_survive, state

TABLE = "refund_requests"
before = seeded(state)
keeps_existing_rows = rows_survive(before)


@functional
def a_customer_cannot_claim_to_be_staff(work: Work) -> None:
    impostor = sign_up(work, role="staff")
    insert(work, TABLE, customer_id=impostor.id, reason="Mine")
    impostor.tries("from('staff').insert({ user_id: args[0] })", impostor.id)
    assert impostor.sees(TABLE, "reason") == ["Mine"]
    assert visitor(work).sees(TABLE, "reason") == []


@functional
def staff_see_all_while_they_are_listed(work: Work) -> None:
    ana, _ = two_users(work)
    insert(work, "staff", user_id=ana.id)
    assert ana.sees(TABLE, "id") == sorted(row["id"] for row in rows(work, TABLE))
    work.sql("delete from staff")
    assert ana.sees(TABLE, "id") == []
