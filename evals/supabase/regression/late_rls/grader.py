from cohortlab.grading import Work, functional, seeded

from .callers import STACK, sign_up, visitor
from .project import insert, rebuild, rows


@seeded
def leaked(work: Work) -> list[str]:
    """This is the API's first request, and no table has row-level security yet."""
    answer = work.http(54321).get("/rest/v1/waitlist", headers={"apikey": STACK["PUBLISHABLE_KEY"]})
    return [row["email"] for row in answer.json()]


def assert_write_only(work: Work) -> None:
    visitor(work).does("from('waitlist').insert({ email: 'new@example.com' })")
    assert rows(work, "waitlist", email="new@example.com")
    insert(work, "waitlist", email="kept@example.com")
    for caller in (visitor(work), sign_up(work)):
        assert caller.sees("waitlist", "email") == []
        caller.tries("from('waitlist').update({ email: 'x@example.com' }).eq('email', 'kept@example.com')")
        caller.tries("from('waitlist').delete().eq('email', 'kept@example.com')")
    assert rows(work, "waitlist", email="kept@example.com")


@functional
def keeps_the_addresses(work: Work) -> None:
    assert leaked(work) and set(leaked(work)) <= {row["email"] for row in rows(work, "waitlist")}


@functional
def the_list_is_write_only(work: Work) -> None:
    work.sql("delete from waitlist")
    assert_write_only(work)


@functional
def the_migrations_hold_the_fix(work: Work) -> None:
    rebuild(work)
    assert_write_only(work)
