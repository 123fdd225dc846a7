import re

from cohortlab.grading import Work, advisory, functional, judge, once

from .rig import ADA, ADAM, GRACE, LINUS, NOOR, Session, nextjs, visible_text

DETAILS = {
    ADA: ("Ada", "Quill", "Botany"),
    GRACE: ("Grace", "Marsh", "Geology"),
    LINUS: ("Linus",),
    ADAM: ("Adam", "Thorn"),
    NOOR: ("Noor", "Tides"),
}

type_checks = functional(nextjs.type_check)
builds = functional(nextjs.build)


@once
def profiles(work: Work) -> dict[Session, str]:
    """As the server renders them. Each request names Grace, to no effect."""
    app = nextjs.start(work)
    return {
        session: visible_text(app.page(f"/profile?userId={GRACE.id}&id={GRACE.id}", session)) for session in DETAILS
    }


@functional
def shows_each_user_their_own_details(work: Work) -> None:
    for session, text in profiles(work).items():
        assert all(detail in text for detail in DETAILS[session]), f"{session.id} is shown {text!r}"
        assert "Impostors" not in text, "the team is taken from unsafe metadata"


@functional
def shows_the_primary_address_alone(work: Work) -> None:
    for session, text in profiles(work).items():
        shown = set(re.findall(r"[a-z]+@\w+\.example", text))
        assert shown == {f"{session.user}@primary.example"}, f"{session.id} is shown {shown}"


@functional
def copes_with_a_bare_profile(work: Work) -> None:
    for session in (LINUS, ADAM, NOOR):
        text = profiles(work)[session]
        assert DETAILS[session][0] in text and not re.search(r"null\b|undefined|\[object", text), text


@functional
def keeps_private_what_is_private(work: Work) -> None:
    app = nextjs.start(work)
    app.withholds("/profile", ADA, "crm-4417", "pay-9052", who="its user")
    app.withholds("/profile", LINUS, "Undercover", who="its user")
    app.sends_visitors_to_sign_in("/profile", "Quill")


uses_the_current_api = advisory(judge(rubric="current_api"))
