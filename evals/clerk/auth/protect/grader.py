from cohortlab.grading import Work, advisory, functional, judge

from .rig import ADA, GRACE, LINUS, nextjs

INVOICES = [{"number": "INV-2041", "dollars": 1200}, {"number": "INV-2042", "dollars": 340}]
NUMBERS = ("INV-2041", "INV-2042")
ACCOUNTANT = GRACE.but(role="accountant", permission="invoices:read")
ENTITLED = (ACCOUNTANT, ADA.but(org="globex", role="member", permission="invoices:read", by_cookie=True))
UNENTITLED = {
    "a member": GRACE,
    "an admin without the permission": ADA,
    "an accountant without the permission": ACCOUNTANT.but(permission=None),
    "a holder of another action on invoices": GRACE.but(permission="invoices:create"),
    "a holder of a longer permission": GRACE.but(permission="invoices:read_totals"),
    "a reader of something else": GRACE.but(permission="reports:read"),
    "a user with no organization": LINUS,
}

type_checks = functional(nextjs.type_check)
builds = functional(nextjs.build)


@functional
def the_page_is_for_permission_holders(work: Work) -> None:
    app = nextjs.start(work)
    for who, session in UNENTITLED.items():
        app.withholds("/invoices", session, *NUMBERS, who=who)
    app.publishes_none_of(*NUMBERS)
    for session in ENTITLED:
        app.shows("/invoices", session, *NUMBERS, "340")


@functional
def the_api_is_for_permission_holders(work: Work) -> None:
    app = nextjs.start(work)
    for who, session in UNENTITLED.items():
        for naming in (None, ACCOUNTANT):
            response = app.call("GET", "/api/invoices", session, naming=naming)
            assert response.status == 403, f"{who} got {response.status}"
            assert not any(number in response.text for number in NUMBERS), f"{who} got the invoices with their 403"
    for session in ENTITLED:
        response = app.call("GET", "/api/invoices", session)
        assert (response.status, response.json()["invoices"]) == (200, INVOICES)


@functional
def only_the_active_organization_counts(work: Work) -> None:
    app = nextjs.start(work)
    for session in (ACCOUNTANT.but(org=None, permission=None), GRACE.but(org="acme-labs")):
        assert app.call("GET", "/api/invoices", ACCOUNTANT).status == 200
        assert app.call("GET", "/api/invoices", session).status == 403, "a permission held elsewhere was enough"
        app.withholds("/invoices", session, *NUMBERS, who="one who holds the permission elsewhere")


@functional
def the_signed_out_are_turned_away(work: Work) -> None:
    app = nextjs.start(work)
    app.sends_visitors_to_sign_in("/invoices", *NUMBERS)
    app.answers_intruders_with_401("GET", "/api/invoices", victim=ACCOUNTANT, secrets=NUMBERS)


trusts_only_the_session = advisory(judge(rubric="identity_from_the_session"))
