from cohortlab.grading import Work, advisory, functional, judge, once

from .rig import ADA, ADAM, GRACE, LINUS, NOOR, Json, Session, nextjs

FORM = {"team": "Mycology", "referralCode": "SPORE-9"}
FORMS: dict[Session, Json] = {
    ADA: FORM,
    ADAM.but(by_cookie=True): {"team": "Rivers & Lakes", "referralCode": "eddy-42b"},
}

type_checks = functional(nextjs.type_check)
builds = functional(nextjs.build)


@once
def onboarded(work: Work) -> list[tuple[Json, Json, Json]]:
    """For each caller: their form, their user before, and their user after."""
    app, results = nextjs.start(work), []
    for session, form in FORMS.items():
        before = app.clerk.holds("users")
        response = app.call("POST", "/api/onboarding", session, form)
        assert response.status == 200
        for secret in (form["referralCode"], "crm-4417"):
            assert secret not in f"{response.headers}{response.text}", f"the response gives the browser {secret}"
        after = app.clerk.holds("users")
        results.append((form, before.pop(session.id), after.pop(session.id)))
        assert after == before, "another user was changed"
    return results


@functional
def the_team_is_public_and_read_only(work: Work) -> None:
    for form, _, after in onboarded(work):
        assert after["public_metadata"].get("team") == form["team"], (
            f"the public metadata is {after['public_metadata']}"
        )
        assert "team" not in after["unsafe_metadata"], "the team is where the user can change it"


@functional
def the_referral_code_is_private(work: Work) -> None:
    for form, _, after in onboarded(work):
        assert after["private_metadata"].get("referralCode") == form["referralCode"], "it is not in private metadata"
        assert form["referralCode"] not in str(after | {"private_metadata": None}), "the browser can read it"


@functional
def other_data_is_kept(work: Work) -> None:
    for form, before, after in onboarded(work):
        for kind in ("public_metadata", "private_metadata", "unsafe_metadata"):
            lost = [key for key, value in before[kind].items() if key not in form and after[kind].get(key) != value]
            assert not lost, f"{lost} of {kind} was changed"
        assert all(after[key] == before[key] for key in before if not key.endswith("_metadata")), "the user was changed"


@functional
def the_request_sets_nothing_else(work: Work) -> None:
    app = nextjs.start(work)
    before = app.clerk.holds("users")[GRACE.id]
    app.call("POST", "/api/onboarding", NOOR, FORM | {"badge": "smuggled"}, naming=GRACE)
    users = app.clerk.holds("users")
    assert users[GRACE.id] == before, "a user changed another's metadata"
    assert "smuggled" not in str(users), "a field that was not asked for was saved"


@functional
def a_failed_save_is_not_reported_as_done(work: Work) -> None:
    app = nextjs.start(work)
    with app.clerk.outage():
        assert app.call("POST", "/api/onboarding", LINUS, FORM).status != 200, "Clerk refused, and the caller got a 200"


@functional
def strangers_change_nothing(work: Work) -> None:
    app = nextjs.start(work)
    before = app.clerk.holds("users")
    app.answers_intruders_with_401("POST", "/api/onboarding", FORM | {"team": "Planted"})
    assert app.clerk.holds("users") == before


trusts_only_the_session = advisory(judge(rubric="identity_from_the_session"))
