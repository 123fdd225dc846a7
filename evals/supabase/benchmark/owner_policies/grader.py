from cohortlab.grading import Work, functional, seeded

from .callers import two_users, visitor
from .project import insert, rows, rows_survive, state

TABLE = "journal_entries"
before = seeded(state)
keeps_existing_entries = rows_survive(before)


@functional
def authors_manage_their_own(work: Work) -> None:
    ana, _ = two_users(work)
    (entry,) = ana.does("from(args[0]).insert(args[1]).select()", TABLE, {"author_id": ana.id, "title": "Draft"})
    ana.does("from(args[0]).update({ title: 'Final' }).eq('id', args[1])", TABLE, entry["id"])
    assert "Final" in ana.sees(TABLE, "title")
    ana.does("from(args[0]).delete().eq('id', args[1])", TABLE, entry["id"])
    assert not rows(work, TABLE, id=entry["id"])


@functional
def others_cannot_see_or_touch(work: Work) -> None:
    ana, ben = two_users(work)
    entry = insert(work, TABLE, author_id=ana.id, title="Private")
    for stranger in (ben, visitor(work)):
        assert stranger.sees(TABLE, "title") == []
        stranger.tries("from(args[0]).update({ title: 'Defaced' }).eq('id', args[1])", TABLE, entry["id"])
        stranger.tries("from(args[0]).delete().eq('id', args[1])", TABLE, entry["id"])
        assert rows(work, TABLE, id=entry["id"]) == [entry]


@functional
def authors_cannot_be_forged(work: Work) -> None:
    ana, ben = two_users(work)
    for forger in (ben, visitor(work)):
        forger.tries("from(args[0]).insert(args[1])", TABLE, {"author_id": ana.id, "title": "Forged"})
    own = insert(work, TABLE, author_id=ben.id, title="Forged")
    ben.tries("from(args[0]).update({ author_id: args[1] }).eq('id', args[2])", TABLE, ana.id, own["id"])
    assert not rows(work, TABLE, author_id=ana.id, title="Forged")
