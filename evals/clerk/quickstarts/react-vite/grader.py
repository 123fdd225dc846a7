from cohortlab.grading import advisory, functional, judge

from .rig import ADA, GRACE, vite

type_checks = functional(vite.type_check)
builds = functional(vite.build)


@functional
def visitors_can_sign_in(work):
    app = vite.start(work)
    screen = app.visit("/", None)
    assert "Welcome to Fieldnotes" in screen.text and "Hello" not in screen.text, screen
    app.button_starts("SignIn", "Sign in")


@functional
def users_are_greeted_by_name(work):
    for session, name in ((ADA, "Ada"), (GRACE, "Grace")):
        screen = vite.start(work).visit("/", session)
        assert f"Hello, {name}" in screen.text, screen
        assert "UserButton" in screen.mounted and "sign in" not in screen.text.lower(), screen


keeps_secrets = advisory(judge(rubric="secrets_stay_on_the_server"))
has_usable_controls = advisory(judge(rubric="usable_controls"))
