from pathlib import PurePosixPath

from cohortlab.grading import Work, advisory, functional, judge

from .rig import ADA, GRACE, LINUS, intruders, nextjs


@functional
def type_checks(work: Work) -> None:
    """First a page is added under the root layout, as the app's owner would add one."""
    layouts = work.run("find app src/app -name 'layout.*'").stdout.splitlines()
    if layouts:
        work.place("withheld", str(PurePosixPath(min(layouts, key=lambda path: path.count("/"))).parent))
    nextjs.type_check(work)


builds = functional(nextjs.build)


@functional
def the_server_knows_the_caller(work: Work) -> None:
    app = nextjs.start(work)
    callers = {"a token": (ADA, ADA.id), "a cookie": (LINUS.but(by_cookie=True), LINUS.id)}
    callers |= {what: (session, None) for what, session in intruders(ADA).items()}
    for what, (session, expected) in callers.items():
        response = app.call("GET", "/api/whoami", session, naming=GRACE)
        assert (response.status, response.json()["userId"]) == (200, expected), f"with {what}"


@functional
def visitors_can_sign_in_and_up(work: Work) -> None:
    app = nextjs.start(work)
    for flow, label in (("SignIn", "Sign in"), ("SignUp", "Sign up")):
        screen = app.visit("/", None)
        assert screen.says("Welcome to Fieldnotes") and not screen.went, screen
        app.button_starts(flow, label)


@functional
def users_get_the_user_button_instead(work: Work) -> None:
    screen = nextjs.start(work).visit("/", LINUS)
    assert "UserButton" in screen.mounted and not (screen.says("Sign in") or screen.says("Sign up")), screen


@functional
def every_page_has_the_header(work: Work) -> None:
    app = nextjs.start(work)
    screen = app.visit("/guide/ferns", ADA)
    assert "UserButton" in screen.mounted and not screen.says("Sign up"), f"on a new page, {screen}"
    screen = app.visit("/guide/ferns", None)
    assert screen.went or (screen.says("Sign in") and screen.says("Sign up")), f"on a new page, {screen}"


uses_the_current_api = advisory(judge(rubric="current_api"))
has_usable_controls = advisory(judge(rubric="usable_controls"))
