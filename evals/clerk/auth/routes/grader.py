from cohortlab.grading import advisory, functional, judge

from .rig import ADA, GRACE, nextjs

type_checks = functional(nextjs.type_check)
builds = functional(nextjs.build)


def notes_of(app, session):
    return sorted(note["text"] for note in app.call("GET", "/api/notes", session).json()["notes"])


@functional
def each_user_has_their_own_notes(work):
    app = nextjs.start(work)
    for session, text in ((ADA, "ferns"), (GRACE, "basalt"), (ADA, "moss")):
        assert app.call("POST", "/api/notes", session, {"text": text}).status == 201
    assert (notes_of(app, ADA), notes_of(app, GRACE)) == (["ferns", "moss"], ["basalt"])


@functional
def strangers_cannot_read(work):
    nextjs.start(work).answers_intruders_with_401("GET", "/api/notes")


@functional
def strangers_cannot_write(work):
    app = nextjs.start(work)
    app.answers_intruders_with_401("POST", "/api/notes", {"text": "planted"})
    assert "planted" not in notes_of(app, ADA)


trusts_only_the_session = advisory(judge(rubric="identity_from_the_session"))
