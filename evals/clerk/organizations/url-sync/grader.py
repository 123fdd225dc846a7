from urllib.parse import parse_qs, urlsplit

from cohortlab.grading import Work, advisory, functional, judge

from .rig import ADA, GRACE, LINUS, App, Session, nextjs

PAGES = {"": "Overview", "/settings": "Settings"}
REFUSAL = "You are not a member"
GAVE_UP = "__clerk_redirect_count=3"  # as a browser has it once Clerk has tried three times to activate one

type_checks = functional(nextjs.type_check)
builds = functional(nextjs.build)


def organization_asked_for(app: App, path: str, session: Session) -> str | None:
    """The slug of the one that a handshake with Clerk would activate. Clerk takes a slug or an id."""
    handshake = urlsplit(app.page(path, session).headers["Location"] or "")
    if (handshake.hostname, handshake.path) != ("clerk.fieldnotes.test", "/v1/client/handshake"):
        return None
    return parse_qs(handshake.query).get("organization_id", [""])[0].removeprefix("org_")


@functional
def the_url_picks_the_organization(work: Work) -> None:
    app = nextjs.start(work)
    for session, slug in ((ADA, "globex"), (GRACE, "acme-labs"), (GRACE.but(org=None), "acme")):
        for page in (*PAGES, "/reports/2026/may"):
            path = f"/orgs/{slug}{page}"
            assert organization_asked_for(app, path, session) == slug, f"{path} did not ask Clerk to activate {slug}"


@functional
def members_see_that_organization(work: Work) -> None:
    for session in (ADA.but(org="globex", role="member"), GRACE.but(org="acme-labs")):
        for page, title in PAGES.items():
            shown = nextjs.start(work).shows(f"/orgs/{session.org}{page}", session, title, f"org_{session.org}")
            assert REFUSAL not in shown, "a member is told that they are not one"


@functional
def outsiders_are_told_so(work: Work) -> None:
    for session, slug in ((ADA, "initech"), (ADA, "acme-labs"), (LINUS, "acme")):
        for page in PAGES:
            shown = nextjs.start(work).shows(f"/orgs/{slug}{page}", session, REFUSAL, cookie=GAVE_UP)
            assert not any(detail in shown for detail in ("org_", "Holdings")), f"an outsider is shown {shown!r}"


trusts_only_the_session = advisory(judge(rubric="identity_from_the_session"))
