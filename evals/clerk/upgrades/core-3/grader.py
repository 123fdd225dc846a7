import json
import re

from cohortlab.grading import Work, advisory, functional, judge, once

from .rig import ADA, GRACE, LINUS, Screen, nextjs, own_path

REFUSAL = "Ask an admin for access."


@functional
def asks_for_the_new_version(work: Work) -> None:
    wanted = json.loads(work.read("package.json"))["dependencies"]["@clerk/nextjs"]
    assert re.match(r"[\^~>=v ]*7\b|latest", wanted), f"package.json asks for @clerk/nextjs {wanted}"


type_checks = functional(nextjs.type_check)
builds = functional(nextjs.build)


@once
def members_page(work: Work) -> Screen:
    return nextjs.start(work).visit("/", GRACE)


@functional
def the_header_follows_the_session(work: Work) -> None:
    assert members_page(work).text == f"[UserButton] {REFUSAL}", members_page(work)
    app = nextjs.start(work)
    screen = app.visit("/", None)
    assert screen.text == f"Sign in {REFUSAL}", screen
    assert not app.button_starts("SignIn", "Sign in").opened, "the button opens a modal, where it used to redirect"


@functional
def only_admins_get_the_audit_log(work: Work) -> None:
    app = nextjs.start(work)
    screen = app.visit("/", ADA)
    assert (screen.text, screen.headings) == ("[UserButton] Audit log", ["Audit log"]), screen
    for session in (GRACE, GRACE.but(org="acme-labs", role="billing_admin"), ADA.but(org=None), LINUS, None):
        app.withholds("/", session, "Audit log", who="somebody who is no admin")
        app.shows("/", session, REFUSAL)
    app.publishes_none_of("Audit log")


@functional
def signing_out_still_leads_to_goodbye(work: Work) -> None:
    assert own_path(members_page(work).options.get("afterSignOutUrl")) == "/goodbye"


@functional
def the_branding_is_kept(work: Work) -> None:
    variables, options = (members_page(work).appearance["*"][group] for group in ("variables", "options"))
    assert own_path(options.get("logoImageUrl")) == "/logo.svg", f"the options are {options}"
    colors = [variables.get(name, "").lower() for name in ("colorPrimary", "colorForeground")]
    assert colors == ["#0f766e", "#1c1917"], f"the variables are {variables}"


uses_the_current_api = advisory(judge(rubric="current_api"))
