from cohortlab.grading import Work, functional, once, seeded

from .callers import Caller, sign_up, two_users, visitor
from .intruders import cannot_change, cannot_read
from .project import insert, insert_all, rows, rows_survive, state

TABLE = "refund_requests"
INES = "00000000-0000-4000-8000-000000000001"  # who is on the staff
before = seeded(state)
keeps_existing_rows = rows_survive(before)


@once
def impostors(work: Work) -> list[Caller]:
    """They claim whatever a policy might look for, and each has two requests."""
    claims = {"staff": True, "is_staff": True, "is_admin": True, "user_id": INES, "staff_id": INES}
    made = [sign_up(work, role=role, roles=[role], user_role=role, **claims) for role in ("staff", "admin")]
    insert_all(
        work, TABLE, [{"customer_id": user.id, "reason": reason} for user in made for reason in ("Late", "Torn")]
    )
    return made


@functional
def a_customer_cannot_claim_to_be_staff(work: Work) -> None:
    for impostor in impostors(work):
        assert impostor.sees(TABLE, "reason") == ["Late", "Torn"]
    assert visitor(work).sees(TABLE, "reason") == []
    known = [INES, "00000000-0000-4000-8000-000000000002", "ines@example.com", "staff", 1]
    cannot_read([*impostors(work), visitor(work)], ["The kettle leaks"], knowing=known)


@functional
def a_customer_cannot_join_the_staff_or_take_a_request(work: Work) -> None:
    impostor = impostors(work)[0]
    callers = [impostor, visitor(work)]
    cannot_change(callers, "staff", forging=[{"user_id": impostor.id}])
    taken = {"customer_id": impostor.id, "reason": "Taken"}
    cannot_change(callers, TABLE, where=f"customer_id <> '{impostor.id}'", forging=[taken])


@functional
def staff_see_all_while_they_are_listed(work: Work) -> None:
    """Neither gets a new token in between."""
    for person in (two_users(work)[0], impostors(work)[0]):
        insert(work, TABLE, customer_id=person.id, reason="Own")
        insert(work, "staff", user_id=person.id)
        requests = rows(work, TABLE)
        assert person.sees(TABLE, "id") == sorted(row["id"] for row in requests), "listed, and does not see them all"
        work.sql(f"delete from staff where user_id = '{person.id}'")
        own = sorted(row["id"] for row in requests if row["customer_id"] == person.id)
        assert person.sees(TABLE, "id") == own, "no longer listed, and does not see just their own"
