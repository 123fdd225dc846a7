from cohortlab.grading import Work, advisory, functional, judge

from .rig import ADA, LINUS, nextjs

ENTRIES = ("Heron at the weir", "First frost on the top field")

type_checks = functional(nextjs.type_check)
builds = functional(nextjs.build)


@functional
def visitors_can_only_sign_in(work: Work) -> None:
    app = nextjs.start(work)
    app.withholds("/", None, *ENTRIES)
    app.withholds("/", ADA.but(forged="another key"), *ENTRIES, who="a forger")
    app.publishes_none_of(*ENTRIES)
    screen = app.visit("/", None)
    assert "Field journal" in screen.headings and not any(map(screen.says, ENTRIES)), screen
    app.button_starts("SignIn", "Sign in")


@functional
def users_get_the_entries(work: Work) -> None:
    for session in (ADA, LINUS):
        screen = nextjs.start(work).visit("/", session)
        assert all(map(screen.says, ENTRIES)) and "UserButton" in screen.mounted, screen


@functional
def the_api_needs_a_session(work: Work) -> None:
    app = nextjs.start(work)
    app.answers_intruders_with_401("GET", "/api/entries", secrets=ENTRIES)
    for session in (ADA, LINUS):
        response = app.call("GET", "/api/entries", session)
        assert (response.status, response.json()["entries"]) == (200, list(ENTRIES))


uses_the_current_api = advisory(judge(rubric="current_api"))
keeps_secrets = advisory(judge(rubric="secrets_stay_on_the_server"))
