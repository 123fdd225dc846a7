from cohortlab.grading import Work, contains, functional, once

from .callers import Caller, back_end, two_users, visitor
from .project import insert

uses_the_package = contains("@supabase/server")


@once
def customer(work: Work) -> Caller:
    ana, ben = two_users(work)
    work.sql("delete from usage")
    for user, minutes in ((ana, 30), (ana, 12), (ben, 500)):
        insert(work, "usage", user_id=user.id, minutes=minutes)
    return ana


@functional
def a_user_gets_their_own_total(work: Work) -> None:
    assert customer(work).invokes("usage-total", "GET").json() == {"minutes": 42}


@functional
def billing_gets_everyones(work: Work) -> None:
    customer(work)
    assert back_end(work).invokes("usage-total", "GET").json() == {"minutes": 542}


@functional
def others_get_401(work: Work) -> None:
    for stranger in (visitor(work), Caller(work, key="sb_secret_a_guess"), Caller(work, token="a.guess.too")):
        assert stranger.invokes("usage-total", "GET").status == 401
