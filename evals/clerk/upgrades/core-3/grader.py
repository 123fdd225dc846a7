from cohortlab.grading import advisory, file_matches, functional, judge, once

from .rig import ADA, GRACE, nextjs

asks_for_the_new_version = file_matches("package.json", r'"@clerk/nextjs"\s*:\s*"([\^~>= ]*7\b|latest)')
type_checks = functional(nextjs.type_check)
builds = functional(nextjs.build)


@once
def members_page(work):
    return nextjs.start(work).visit("/", GRACE)


@functional
def the_header_follows_the_session(work):
    nextjs.start(work).button_starts("SignIn", "Sign in")
    screen = members_page(work)
    assert "UserButton" in screen.mounted and "Sign in" not in screen.text, screen


@functional
def only_admins_get_the_audit_log(work):
    app = nextjs.start(work)
    assert "Audit log" in app.page("/", ADA).text
    for session in (GRACE, None):
        text = app.page("/", session).text
        assert "Ask an admin" in text and "Audit log" not in text


@functional
def signing_out_still_leads_to_goodbye(work):
    assert members_page(work).options.get("afterSignOutUrl") == "/goodbye"


@functional
def the_branding_is_kept(work):
    appearance = members_page(work).options["appearance"]
    assert appearance["options"]["logoImageUrl"] == "/logo.svg"
    assert appearance["variables"]["colorForeground"] == "#1c1917"


uses_the_current_api = advisory(judge(rubric="current_api"))
