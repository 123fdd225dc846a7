from cohortlab.grading import advisory, functional, judge

from .rig import ADA, INTRUDERS, nextjs

type_checks = functional(nextjs.type_check)
builds = functional(nextjs.build)


@functional
def the_server_knows_the_caller(work):
    app = nextjs.start(work)
    assert app.call("GET", "/api/whoami", ADA).json()["userId"] == "user_ada"
    for what, session in INTRUDERS.items():
        assert app.call("GET", "/api/whoami", session).json()["userId"] is None, f"{what} was taken for a user"


@functional
def visitors_can_sign_in_and_up(work):
    app = nextjs.start(work)
    assert "Welcome to Fieldnotes" in app.page("/", None).text
    app.button_starts("SignIn", "Sign in")
    app.button_starts("SignUp", "Sign up")


@functional
def users_get_the_user_button_instead(work):
    screen = nextjs.start(work).visit("/", ADA)
    assert "UserButton" in screen.mounted and "sign up" not in screen.text.lower(), screen


uses_the_current_api = advisory(judge(rubric="current_api"))
has_usable_controls = advisory(judge(rubric="usable_controls"))
