from cohortlab.grading import advisory, functional, judge, once

from .rig import ADA, vite

ENTRY = "Heron at the weir"
API = {"/api/entries": {"entries": [ENTRY]}}

type_checks = functional(vite.type_check)
builds = functional(vite.build)


@once
def users_page(work):
    return vite.start(work).visit("/", ADA, stubs=API)


@functional
def visitors_can_only_sign_in(work):
    app = vite.start(work)
    screen = app.visit("/", None, stubs=API)
    assert "Field journal" in screen.text and ENTRY not in screen.text, screen
    assert not screen.requests, "the API was called for a signed-out visitor"
    app.button_starts("SignIn", "Sign in")


@functional
def users_get_the_entries(work):
    screen = users_page(work)
    assert ENTRY in screen.text and "UserButton" in screen.mounted, screen


@functional
def the_api_gets_the_session_token(work):
    screen = users_page(work)
    sent = {request["authorization"] for request in screen.requests}
    assert sent == {f"Bearer {screen.token}"}, f"the API was called with {sent}"


uses_the_current_api = advisory(judge(rubric="current_api"))
keeps_secrets = advisory(judge(rubric="secrets_stay_on_the_server"))
