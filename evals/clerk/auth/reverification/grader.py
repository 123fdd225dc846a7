from cohortlab.grading import Work, advisory, functional, judge

from .rig import ADA, ADAM, GRACE, LINUS, NOOR, nextjs

NEVER = -1

type_checks = functional(nextjs.type_check)
builds = functional(nextjs.build)


@functional
def a_stale_session_is_asked_to_verify(work: Work) -> None:
    app = nextjs.start(work)
    for minutes in (11, 59, 3000, NEVER):
        response = app.call("DELETE", "/api/account", GRACE.but(verified_minutes_ago=minutes))
        assert GRACE.id in app.clerk.holds("users"), f"the user was deleted with a verification age of {minutes}"
        error = response.json()["clerk_error"]
        assert (error["type"], error["reason"]) == ("forbidden", "reverification-error")


@functional
def a_fresh_session_deletes_its_user(work: Work) -> None:
    app = nextjs.start(work)
    for session in (LINUS.but(verified_minutes_ago=9), ADAM.but(by_cookie=True)):
        before = app.clerk.holds("users").keys()
        assert app.call("DELETE", "/api/account", session).status == 204
        assert before - app.clerk.holds("users").keys() == {session.id}


@functional
def a_failed_deletion_is_not_reported_as_done(work: Work) -> None:
    app = nextjs.start(work)
    with app.clerk.outage():
        assert app.call("DELETE", "/api/account", NOOR).status != 204, "Clerk refused, and the caller got a 204"


@functional
def strangers_delete_nobody(work: Work) -> None:
    app = nextjs.start(work)
    app.answers_intruders_with_401("DELETE", "/api/account")
    app.call("DELETE", "/api/account", NOOR, naming=ADA)
    app.call("DELETE", "/api/account", GRACE, {"confirm": True}, naming=ADA)
    assert ADA.id in app.clerk.holds("users"), "a user was deleted by somebody else"


trusts_only_the_session = advisory(judge(rubric="identity_from_the_session"))
