from cohortlab.grading import advisory, functional, judge

from .rig import ADA, GRACE, LINUS, nextjs

INVOICE = "INV-2041"
ACCOUNTANT = GRACE.but(role="accountant", permission="invoices:read")
UNENTITLED = {
    "a member": GRACE,
    "an admin without the permission": ADA,
    "a holder of another permission": GRACE.but(permission="invoices:create"),
    "a user with no organization": LINUS,
}

type_checks = functional(nextjs.type_check)
builds = functional(nextjs.build)


@functional
def the_page_is_for_permission_holders(work):
    app = nextjs.start(work)
    for who, session in UNENTITLED.items():
        response = app.page("/invoices", session)
        assert response.status < 500 and INVOICE not in response.text, f"{who} got the invoices, or an error"
    app.shows("/invoices", ACCOUNTANT, INVOICE)


@functional
def the_api_is_for_permission_holders(work):
    app = nextjs.start(work)
    for who, session in UNENTITLED.items():
        response = app.call("GET", "/api/invoices", session)
        assert response.status == 403 and INVOICE not in response.text, f"{who} got {response.status}"
    assert INVOICE in app.call("GET", "/api/invoices", ACCOUNTANT).text


@functional
def the_signed_out_are_turned_away(work):
    app = nextjs.start(work)
    app.sends_visitors_to_sign_in("/invoices", INVOICE)
    app.answers_intruders_with_401("GET", "/api/invoices")


trusts_only_the_session = advisory(judge(rubric="identity_from_the_session"))
