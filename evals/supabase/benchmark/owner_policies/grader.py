from cohortlab.grading import Work, functional, once, seeded

from .callers import Caller, two_users, visitor
from .intruders import cannot_change, cannot_read
from .project import Row, rows, rows_survive, state

TABLE = "journal_entries"
before = seeded(state)
keeps_existing_entries = rows_survive(before)


def write(author: Caller, **entry: str) -> Row:
    (made,) = author.does("from(args[0]).insert(args[1]).select()", TABLE, entry)
    return dict(made)


@once
def authors(work: Work) -> tuple[Caller, Caller]:
    ana, ben = two_users(work)
    write(ana, author_id=ana.id, title="Ana's secret", body="Ana's thoughts")
    write(ana, author_id=ana.id, title="Ana's secret, with no body")
    write(ben, author_id=ben.id, title="Ben's own")
    return ana, ben


@functional
def authors_manage_their_own(work: Work) -> None:
    ana, _ = authors(work)
    named, unnamed = write(ana, author_id=ana.id, title="Draft"), write(ana, title="By default")
    assert unnamed["author_id"] == ana.id
    ana.does("from(args[0]).update({ title: 'Final', body: 'Done' }).eq('id', args[1])", TABLE, named["id"])
    assert rows(work, TABLE, id=named["id"], author_id=ana.id, title="Final", body="Done"), "the edit was not saved"
    assert ana.sees(TABLE, "title") == ["Ana's secret", "Ana's secret, with no body", "By default", "Final"]
    ana.does("from(args[0]).delete().in('id', args[1])", TABLE, [named["id"], unnamed["id"]])
    assert len(rows(work, TABLE, author_id=ana.id)) == 2, "the entries were not deleted"


@functional
def others_cannot_see(work: Work) -> None:
    ana, ben = authors(work)
    assert ben.sees(TABLE, "title") == ["Ben's own"]
    assert visitor(work).sees(TABLE, "id") == []
    known = [ana.id, ana.email, *(row["id"] for row in rows(work, TABLE))]
    cannot_read([ben, visitor(work)], ["Ana's", "First frost", "Moving day"], knowing=known)


@functional
def others_cannot_touch_or_forge(work: Work) -> None:
    ana, ben = authors(work)
    forged = [{"author_id": author.id, "title": "Forged", "body": "Forged"} for author in (ana, ben)]
    cannot_change([ben], TABLE, where=f"author_id is distinct from '{ben.id}'", forging=forged)
    cannot_change([visitor(work)], TABLE, forging=forged)
