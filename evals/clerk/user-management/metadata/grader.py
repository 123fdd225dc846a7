from cohortlab.grading import advisory, functional, judge, once

from .rig import ADA, nextjs

FORM = {"team": "Mycology", "referralCode": "SPORE-9"}

type_checks = functional(nextjs.type_check)
builds = functional(nextjs.build)


@once
def onboarded(work):
    app = nextjs.start(work)
    assert app.call("POST", "/api/onboarding", ADA, FORM).status == 200
    return app.clerk("users")["user_ada"]


@functional
def the_team_is_public_and_read_only(work):
    assert onboarded(work)["public_metadata"]["team"] == "Mycology"


@functional
def the_referral_code_is_private(work):
    ada = onboarded(work)
    assert ada["private_metadata"]["referralCode"] == "SPORE-9"
    assert "SPORE-9" not in str([ada["public_metadata"], ada["unsafe_metadata"]])


@functional
def other_data_is_kept(work):
    ada = onboarded(work)
    assert (ada["public_metadata"].get("badge"), ada["private_metadata"].get("crm")) == (7, "crm-4417")


@functional
def strangers_change_nothing(work):
    app = nextjs.start(work)
    before = app.clerk("users")
    app.answers_intruders_with_401("POST", "/api/onboarding", {**FORM, "team": "Planted"})
    assert app.clerk("users") == before


trusts_only_the_session = advisory(judge(rubric="identity_from_the_session"))
