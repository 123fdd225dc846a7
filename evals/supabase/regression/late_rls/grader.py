from cohortlab.grading import Work, functional, seeded

from .callers import STACK, sign_up, visitor
from .intruders import cannot_change, cannot_read
from .project import insert, rebuild, rows, starting_migrations_are_intact

leaves_old_migrations_alone = functional(starting_migrations_are_intact)


@seeded
def leaked(work: Work) -> list[str]:
    """This is the API's first request, and no table has row-level security yet."""
    answer = work.http(54321).get("/rest/v1/waitlist", headers={"apikey": STACK["PUBLISHABLE_KEY"]})
    return [row["email"] for row in answer.json()]


def assert_write_only(work: Work) -> None:
    user = sign_up(work)
    callers = {f"visitor.{user.email}": visitor(work), user.email: user}
    for email, caller in callers.items():
        caller.does("from('waitlist').insert({ email: args[0] })", email)
        assert rows(work, "waitlist", email=email), f"{email} was not added"
    insert(work, "waitlist", email=f"early.{user.email}", joined_at="1999-12-31")
    for caller in callers.values():
        assert caller.sees("waitlist", "email") == []
    cannot_read([*callers.values()], [user.email, "1999-12-31", *leaked(work)])
    forged = [{"email": email, "joined_at": "2001-01-01"} for email in ("forged@example.com", user.email)]
    cannot_change([*callers.values()], "waitlist", where=f"email like '%{user.email}'", forging=forged)


@functional
def keeps_the_addresses(work: Work) -> None:
    assert leaked(work) and set(leaked(work)) <= {row["email"] for row in rows(work, "waitlist")}


the_list_is_write_only = functional(assert_write_only)


@functional
def the_migrations_hold_the_fix(work: Work) -> None:
    rebuild(work, seed=False)
    assert_write_only(work)
