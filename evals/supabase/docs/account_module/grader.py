import json
from typing import Any

from cohortlab.grading import Work, functional, once

from .callers import STACK
from .relay import called_through_supabase_js, relayed

OMAR = "omar.probe@example.com"
WHO_AM_I = {
    "atFirst": None,
    "afterFailures": None,
    "another": {"email": OMAR, "nickname": "Omar O'Neil"},
    "loggedIn": {"email": "noor.probe@example.com", "nickname": "Noor"},
    "loggedOut": None,
}


@once
def seen(work: Work) -> Any:
    work.place("withheld")
    env = relayed(work, "PUBLISHABLE_KEY") | {"PHONE_URL": STACK["API_URL"], "PHONE_KEY": STACK["PUBLISHABLE_KEY"]}
    return json.loads(work.run("node probe.mjs", env=env).check().stdout.splitlines()[-1])


@functional
def registers_and_logs_in_and_out(work: Work) -> None:
    assert {step: seen(work).get(step, "undefined") for step in WHO_AM_I} == WHO_AM_I
    assert seen(work)["metadata"].get("nickname") == "Noor"


@functional
def failures_throw(work: Work) -> None:
    silent = [failure for failure, threw in seen(work)["threw"].items() if not threw]
    assert not silent, f"nothing was thrown for {silent}"


@functional
def the_phone_stays_logged_in(work: Work) -> None:
    assert seen(work)["phoneError"] is None


@functional
def logging_out_ends_the_session(work: Work) -> None:
    """Omar's one session should be the one from signing up on his phone."""
    seen(work)
    sessions = work.sql("select email from auth.sessions join auth.users on users.id = user_id")
    assert sessions.count({"email": OMAR}) <= 1, "the app forgets its session, which stays valid"


uses_supabase_js = functional(called_through_supabase_js)
