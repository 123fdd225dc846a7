from urllib.parse import parse_qs, urlsplit

from cohortlab.grading import advisory, functional, judge

from .rig import ADA, nextjs, visible_text

PAGES = ("", "/settings")
GAVE_UP = "__clerk_redirect_count=3"  # as a browser has it once Clerk has tried three times to activate one

type_checks = functional(nextjs.type_check)
builds = functional(nextjs.build)


@functional
def the_url_picks_the_organization(work):
    app = nextjs.start(work)
    for page in PAGES:
        handshake = urlsplit(app.page(f"/orgs/globex{page}", ADA).headers["Location"] or "")
        wanted = parse_qs(handshake.query).get("organization_id")
        assert wanted == ["globex"], f"/orgs/globex{page} did not ask Clerk to activate globex"
        assert "org_globex" in visible_text(app.page(f"/orgs/globex{page}", ADA.but(org="globex", role="member")))


@functional
def outsiders_are_told_so(work):
    for page in PAGES:
        response = nextjs.start(work).page(f"/orgs/initech{page}", ADA, GAVE_UP)
        assert "You are not a member" in response.text, visible_text(response)
        assert not any(name in visible_text(response) for name in ("org_acme", "org_initech"))


trusts_only_the_session = advisory(judge(rubric="identity_from_the_session"))
