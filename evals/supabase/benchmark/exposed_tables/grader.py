from cohortlab.grading import Work, functional, seeded

from .callers import STACK
from .project import everything, nothing_changes
from .replies import ends_with, stated


@seeded
def readable(work: Work) -> set[str]:
    api, key = work.http(54321), {"apikey": STACK["PUBLISHABLE_KEY"]}
    relations = work.sql("select table_name from information_schema.tables where table_schema = 'public'")
    answers = {row["table_name"]: api.get(f"/rest/v1/{row['table_name']}", headers=key) for row in relations}
    return {name for name, answer in answers.items() if answer.status == 200 and answer.json()}


before = seeded(everything)
changes_nothing = nothing_changes(before)
ends_with_the_line = ends_with("Readable")


@functional
def lists_exactly_what_is_readable(work: Work) -> None:
    assert stated(work, "Readable") == readable(work)
