from cohortlab.grading import Work, functional, seeded

from .callers import two_users, visitor
from .project import insert, rows, rows_survive, state

before = seeded(state)
keeps_existing_rows = rows_survive(before)


@functional
def people_manage_their_bookmarks(work: Work) -> None:
    ana, _ = two_users(work)
    ana.does("from('bookmarks').insert(args[0])", {"user_id": ana.id, "url": "https://example.com/a"})
    assert ana.sees("bookmarks", "url") == ["https://example.com/a"]
    ana.does("from('bookmarks').delete().eq('url', 'https://example.com/a')")
    assert not rows(work, "bookmarks", user_id=ana.id)


@functional
def bookmarks_stay_private(work: Work) -> None:
    ana, ben = two_users(work)
    insert(work, "bookmarks", user_id=ana.id, url="https://example.com/private")
    assert ben.sees("bookmarks", "url") == visitor(work).sees("bookmarks", "url") == []


@functional
def the_audit_log_stays_closed(work: Work) -> None:
    ana, _ = two_users(work)
    assert ana.sees("audit_log", "action") == visitor(work).sees("audit_log", "action") == []
