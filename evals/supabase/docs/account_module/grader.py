import json
from typing import Any

from cohortlab.grading import Work, functional, once

from .callers import STACK

PERSON = {"email": "noor.probe@example.com", "nickname": "Noor"}


@once
def seen(work: Work) -> Any:
    work.place("withheld")
    env = {"SUPABASE_URL": STACK["API_URL"], "SUPABASE_PUBLISHABLE_KEY": STACK["PUBLISHABLE_KEY"]}
    return json.loads(work.run("node probe.mjs", env=env).check().stdout.splitlines()[-1])


@functional
def registers_and_logs_in_and_out(work: Work) -> None:
    assert [seen(work)[step] for step in ("atFirst", "loggedIn", "loggedOut")] == [None, PERSON, None]
    assert seen(work)["metadata"]["nickname"] == "Noor"


@functional
def failures_throw(work: Work) -> None:
    assert seen(work)["threw"] == {"wrongPassword": True, "shortPassword": True}


@functional
def the_phone_stays_logged_in(work: Work) -> None:
    assert seen(work)["phoneError"] is None
