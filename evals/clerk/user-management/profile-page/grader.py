import re

from cohortlab.grading import advisory, functional, judge

from .rig import ADA, GRACE, LINUS, nextjs, visible_text

type_checks = functional(nextjs.type_check)
builds = functional(nextjs.build)


@functional
def shows_each_user_their_own_details(work):
    for session, details in ((ADA, ("Ada", "Quill", "Botany")), (GRACE, ("Grace", "Marsh", "Geology"))):
        text = visible_text(nextjs.start(work).page("/profile", session))
        assert all(detail in text for detail in details), text


@functional
def shows_the_primary_address_alone(work):
    text = visible_text(nextjs.start(work).page("/profile", ADA))
    assert "ada@primary.example" in text and "ada@former.example" not in text, text


@functional
def copes_with_a_bare_profile(work):
    text = visible_text(nextjs.start(work).page("/profile", LINUS))
    assert "Linus" in text and not re.search(r"\b(null|undefined)\b", text), text


@functional
def keeps_private_what_is_private(work):
    app = nextjs.start(work)
    own = app.page("/profile", ADA).text
    assert "Quill" in own and "crm-4417" not in own, "the page lacks the name, or holds private metadata"
    app.sends_visitors_to_sign_in("/profile", "Quill")


uses_the_current_api = advisory(judge(rubric="current_api"))
