from cohortlab.grading import Work, advisory, functional, judge, once

from .rig import ADA, ADAM, GRACE, LINUS, NOOR, App, Session, nextjs

ADA_ELSEWHERE = ADA.but(org="globex", role="member", device="phone", by_cookie=True)
NOTES = [
    (ADA, "ferns"),
    (GRACE, "basalt"),
    (ADAM, "lichen"),
    (ADA_ELSEWHERE, 'Moss, "Übergang" & <damp> stone'),
    (GRACE, "ferns"),
    (ADA, "ferns"),
    *((ADAM, f"sample {number}") for number in range(11)),
]

type_checks = functional(nextjs.type_check)
builds = functional(nextjs.build)


def notes_of(app: App, session: Session) -> list[str]:
    response = app.call("GET", "/api/notes", session)
    assert response.status == 200, f"GET /api/notes got {response.status}"
    return sorted(note["text"] for note in response.json()["notes"])


@once
def written(work: Work) -> App:
    app = nextjs.start(work)
    for session, text in NOTES:
        assert app.call("POST", "/api/notes", session, {"text": text}).status == 201
    return app


@functional
def each_user_has_their_own_notes(work: Work) -> None:
    for reader in (ADA, ADA_ELSEWHERE, GRACE, ADAM, LINUS):
        own = sorted(text for writer, text in NOTES if writer.id == reader.id)
        assert notes_of(written(work), reader) == own, f"{reader.id} did not get exactly their own notes"


@functional
def notes_are_kept_in_the_store(work: Work) -> None:
    stored = str(written(work).store)
    assert all(text in stored for text in ("ferns", "basalt", "lichen")), "lib/store.ts does not hold the notes"


@functional
def naming_another_user_gets_nowhere(work: Work) -> None:
    app = written(work)
    before = notes_of(app, ADA)
    assert "ferns" not in app.call("GET", "/api/notes", NOOR, naming=ADA).text, "a user read another's notes"
    app.call("POST", "/api/notes", NOOR, {"text": "smuggled"}, naming=ADA)
    assert notes_of(app, ADA) == before, "a user changed another's notes"


@functional
def strangers_cannot_read(work: Work) -> None:
    written(work).answers_intruders_with_401("GET", "/api/notes", secrets=("ferns",))


@functional
def strangers_cannot_write(work: Work) -> None:
    app = nextjs.start(work)
    app.answers_intruders_with_401("POST", "/api/notes", {"text": "planted"})
    assert "planted" not in str(app.store), "a stranger's note was saved"
    assert app.call("POST", "/api/notes", None, {}).status == 401, "a stranger with a bad body did not get a 401"


trusts_only_the_session = advisory(judge(rubric="identity_from_the_session"))
