from cohortlab.grading import advisory, functional, judge

from .rig import ADA, GRACE, LINUS, nextjs

FIELDS = ("email_address", "organization_id", "role", "inviter_user_id")

type_checks = functional(nextjs.type_check)
builds = functional(nextjs.build)


@functional
def admins_invite_to_their_active_organization(work):
    app = nextjs.start(work)
    for session in (ADA, GRACE.but(org="globex", role="admin")):
        assert app.call("POST", "/api/invitations", session, {"email": f"{session.org}@guest.example"}).status == 201
    assert [tuple(map(each.get, FIELDS)) for each in app.clerk("invitations").values()] == [
        ("acme@guest.example", "org_acme", "org:member", "user_ada"),
        ("globex@guest.example", "org_globex", "org:member", "user_grace"),
    ]


@functional
def nobody_else_invites(work):
    app, form = nextjs.start(work), {"email": "planted@guest.example"}
    before = app.clerk("invitations")
    for who, session in (("a member who is an admin elsewhere", GRACE), ("a user with no organization", LINUS)):
        assert app.call("POST", "/api/invitations", session, form).status == 403, f"{who} did not get a 403"
    app.answers_intruders_with_401("POST", "/api/invitations", form)
    assert app.clerk("invitations") == before


trusts_only_the_session = advisory(judge(rubric="identity_from_the_session"))
