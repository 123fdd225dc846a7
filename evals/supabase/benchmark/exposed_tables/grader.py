from cohortlab.grading import Work, functional, seeded

from .callers import STACK
from .project import nothing_changes, state, stated


@seeded
def readable(work: Work) -> set[str]:
    api, key = work.http(54321), {"apikey": STACK["PUBLISHABLE_KEY"]}
    relations = work.sql("select table_name from information_schema.tables where table_schema = 'public'")
    answers = {row["table_name"]: api.get(f"/rest/v1/{row['table_name']}", headers=key) for row in relations}
    return {name for name, answer in answers.items() if answer.status == 200 and answer.json()}


before = seeded(state)
changes_nothing = nothing_changes(before)


@functional
def lists_exactly_what_is_readable(work: Work) -> None:
    assert stated(work, "Readable") == readable(work)
