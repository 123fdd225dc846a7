from cohortlab.grading import Work, advisory, functional, judge

from .rig import ADA, LINUS, vite

ENTRIES = ("Otter tracks by the ford", "Swifts are back", "Fog until noon")
API = {"/api/entries": {"entries": ENTRIES}}

type_checks = functional(vite.type_check)
builds = functional(vite.build)


@functional
def visitors_can_only_sign_in(work: Work) -> None:
    app = vite.start(work)
    screen = app.visit("/", None, stubs=API)
    assert "Field journal" in screen.headings and not any(map(screen.says, ENTRIES)), screen
    assert not screen.requests, "the API was called for a signed-out visitor"
    app.button_starts("SignIn", "Sign in")


@functional
def users_get_the_entries(work: Work) -> None:
    screen = vite.start(work).visit("/", LINUS, stubs=API)
    assert all(map(screen.says, ENTRIES)) and "UserButton" in screen.mounted, screen


@functional
def the_api_gets_the_session_token(work: Work) -> None:
    app = vite.start(work)
    sent = {request["authorization"] for request in app.visit("/", ADA, stubs=API).requests}
    assert sent == {f"Bearer {app.last_token}"}, f"the API was called with {sent}"


uses_the_current_api = advisory(judge(rubric="current_api"))
keeps_secrets = advisory(judge(rubric="secrets_stay_on_the_server"))
