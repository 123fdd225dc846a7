import re

from cohortlab.grading import Work, advisory, functional, judge

from .rig import ADA, LINUS, vite

HEADING = "Welcome to Fieldnotes"
GREETING = r"(?i:hello|hi|hey|howdy|greetings|welcome|good \w+)(?: back| there| again)?"

type_checks = functional(vite.type_check)
builds = functional(vite.build)


@functional
def visitors_can_sign_in(work: Work) -> None:
    app = vite.start(work)
    screen = app.visit("/", None)
    above, heading, _ = screen.text.partition(HEADING)
    assert heading and "sign in" in above.lower(), f'there is no "Sign in" above the heading: {screen}'
    assert not screen.says("Hello"), f"a visitor is greeted: {screen}"
    app.button_starts("SignIn", "Sign in")


@functional
def users_are_greeted_by_name(work: Work) -> None:
    for session, name in ((ADA, "Ada"), (LINUS, "Linus")):
        screen = vite.start(work).visit("/", session)
        assert re.search(rf"{GREETING}\W+{name}\b(?! Quill|@)", screen.text), f"{name} is not greeted: {screen}"
        above, heading, _ = screen.text.partition(HEADING)
        assert heading and "[UserButton]" in above and not screen.says("Sign in"), screen


keeps_secrets = advisory(judge(rubric="secrets_stay_on_the_server"))
has_usable_controls = advisory(judge(rubric="usable_controls"))
