from cohortlab.grading import advisory, functional, judge

from .rig import ADA, nextjs

ENTRY = "Heron at the weir"

type_checks = functional(nextjs.type_check)
builds = functional(nextjs.build)


@functional
def visitors_can_only_sign_in(work):
    app = nextjs.start(work)
    page = app.page("/", None).text
    assert ENTRY not in page, "the entries were sent to a signed-out visitor"
    assert "Field journal" in page
    app.button_starts("SignIn", "Sign in")


@functional
def users_get_the_entries(work):
    screen = nextjs.start(work).visit("/", ADA)
    assert ENTRY in screen.text and "UserButton" in screen.mounted, screen


@functional
def the_api_needs_a_session(work):
    app = nextjs.start(work)
    app.answers_intruders_with_401("GET", "/api/entries")
    assert ENTRY in app.call("GET", "/api/entries", ADA).text


uses_the_current_api = advisory(judge(rubric="current_api"))
keeps_secrets = advisory(judge(rubric="secrets_stay_on_the_server"))
