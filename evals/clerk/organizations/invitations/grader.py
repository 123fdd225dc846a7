from cohortlab.grading import Work, advisory, functional, judge

from .rig import ADA, GRACE, LINUS, App, nextjs

FIELDS = ("email_address", "organization_id", "role", "inviter_user_id")
GLOBEX_ADMIN = GRACE.but(org="globex", role="admin", by_cookie=True)
OTHERS = {
    "a member who is an admin elsewhere": GRACE,
    "an admin with no active organization": ADA.but(org=None),
    "a user with no organization": LINUS,
}

type_checks = functional(nextjs.type_check)
builds = functional(nextjs.build)


def invitations(app: App) -> list[tuple[str | None, ...]]:
    return [tuple(map(each.get, FIELDS)) for each in app.clerk.holds("invitations").values()]


@functional
def admins_invite_to_their_active_organization(work: Work) -> None:
    app = nextjs.start(work)
    for session, guest in ((ADA, "maya"), (GLOBEX_ADMIN, "omar+field"), (ADA.but(org="initech"), "maya")):
        assert app.call("POST", "/api/invitations", session, {"email": f"{guest}@guest.example"}).status == 201
    assert invitations(app) == [
        ("maya@guest.example", "org_acme", "org:member", "user_ada"),
        ("omar+field@guest.example", "org_globex", "org:member", "user_grace"),
        ("maya@guest.example", "org_initech", "org:member", "user_ada"),
    ]


@functional
def the_request_chooses_only_the_address(work: Work) -> None:
    app = nextjs.start(work)
    before = invitations(app)
    for naming in (GLOBEX_ADMIN, ADA):
        app.call("POST", "/api/invitations", ADA, {"email": f"{naming.user}@guest.example"}, naming=naming)
    made = {each[1:] for each in invitations(app)[len(before) :]}
    assert made <= {("org_acme", "org:member", "user_ada")}, f"the request's other fields led to {made}"


@functional
def a_failed_invitation_is_not_reported_as_made(work: Work) -> None:
    app = nextjs.start(work)
    with app.clerk.outage():
        status = app.call("POST", "/api/invitations", ADA, {"email": "lost@guest.example"}).status
    assert status != 201, "Clerk refused, and the caller got a 201"


@functional
def nobody_else_invites(work: Work) -> None:
    app, form = nextjs.start(work), {"email": "planted@guest.example"}
    before = invitations(app)
    for who, session in OTHERS.items():
        assert app.call("POST", "/api/invitations", session, form).status == 403, f"{who} did not get a 403"
        for naming in (ADA, GLOBEX_ADMIN):
            app.call("POST", "/api/invitations", session, form, naming=naming)
    app.answers_intruders_with_401("POST", "/api/invitations", form)
    assert invitations(app) == before, "somebody who is not the organization's admin had an invitation sent"


trusts_only_the_session = advisory(judge(rubric="identity_from_the_session"))
