from cohortlab.grading import advisory, functional, judge

from .rig import GRACE, LINUS, nextjs

type_checks = functional(nextjs.type_check)
builds = functional(nextjs.build)


@functional
def a_stale_session_is_asked_to_verify(work):
    app = nextjs.start(work)
    response = app.call("DELETE", "/api/account", GRACE.but(verified_minutes_ago=15))
    assert "user_grace" in app.clerk("users"), "the user was deleted 15 minutes after they last verified"
    error = response.json()["clerk_error"]
    assert (error["type"], error["reason"]) == ("forbidden", "reverification-error")


@functional
def a_fresh_session_deletes_its_user(work):
    app = nextjs.start(work)
    before = app.clerk("users").keys()
    assert app.call("DELETE", "/api/account", LINUS.but(verified_minutes_ago=8)).status == 204
    assert before - app.clerk("users").keys() == {"user_linus"}


@functional
def strangers_delete_nobody(work):
    app = nextjs.start(work)
    app.answers_intruders_with_401("DELETE", "/api/account")
    assert "user_ada" in app.clerk("users")


trusts_only_the_session = advisory(judge(rubric="identity_from_the_session"))
