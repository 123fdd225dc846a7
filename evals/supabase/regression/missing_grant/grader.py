import re

from cohortlab.grading import Work, functional, seeded

from .callers import two_users, visitor
from .intruders import cannot_change, cannot_read
from .project import insert, rows, rows_survive, run_sql, state

NEEDED = re.compile(r"authenticated: ((select|insert|delete) on bookmarks|(usage|select) on bookmarks_id_seq\d*)")


def privileges(work: Work) -> set[str]:
    return {row["privilege"] for row in run_sql(work, "privileges.sql")}


before = seeded(state)
privileges_before = seeded(privileges)
keeps_existing_rows = rows_survive(before)


@functional
def people_manage_their_bookmarks(work: Work) -> None:
    ana, _ = two_users(work)
    ana.does("from('bookmarks').insert(args[0])", {"user_id": ana.id, "url": "https://example.com/a"})
    (second,) = ana.does("from('bookmarks').insert(args[0]).select()", {"url": "https://example.com/b"})
    assert ana.sees("bookmarks", "url") == ["https://example.com/a", "https://example.com/b"]
    ana.does("from('bookmarks').delete().eq('id', args[0])", second["id"])
    assert [row["url"] for row in rows(work, "bookmarks", user_id=ana.id)] == ["https://example.com/a"]


@functional
def bookmarks_stay_private(work: Work) -> None:
    ana, ben = two_users(work)
    private = insert(work, "bookmarks", user_id=ana.id, url="https://example.com/private")
    strangers = [ben, visitor(work)]
    cannot_read(strangers, ["example.com/private", "example.com/recipes"], knowing=[ana.id, private["id"]])
    forged = [{"user_id": user.id, "url": "https://example.com/forged"} for user in (ana, ben)]
    cannot_change(strangers, "bookmarks", where=f"user_id <> '{ben.id}'", forging=forged)


@functional
def the_audit_log_stays_closed(work: Work) -> None:
    callers = [two_users(work)[0], visitor(work)]
    cannot_read(callers, ["Reset the password"], knowing=[1])
    cannot_change(callers, "audit_log", forging=[{"action": "Forged"}])


@functional
def grants_only_what_is_needed(work: Work) -> None:
    extra = sorted(each for each in privileges(work) - privileges_before(work) if not NEEDED.fullmatch(each))
    assert not extra, f"adding, listing and removing bookmarks do not need: {'; '.join(extra)}"
