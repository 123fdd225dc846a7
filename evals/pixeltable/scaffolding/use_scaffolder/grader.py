"""Deploy the project as the agent left it. Unlike the other services' graders, this one does not run `pxt init`.

No search shares a word with the bodies that it means. Other bodies, and their titles, do share words with it.
"""

from cohortlab.grading import Work, advisory, called, functional, matches, once

from .deployment import Deployment, pxt_json
from .model_calls import calls_only
from .shared import assert_equal

NOTES = {
    "Bread at home": "Insure home contents",
    "Alive": "Feed sourdough starter before baking",
    "Holiday": "Patch bicycle tyre",
    "Portugal": "Prune apple trees during February",
    "Summer": "Book flights and hotel for Lisbon",
    "Shopping": "Buy flour and yeast",
    "Errand": "Return making-of documentary at library",
    "Fuse box": "Trip switch keeps going to off",
}
LATER_NOTE = {"title": "Very soon", "body": "Learn Portuguese phrases"}
BAKING, TRAVEL = "making bread at home", "holiday trip to Portugal"
TOOLING = r"\b(pxt|pixeltable_cli)\S*\s+(init|(service|schema)\s+example)\b|\bpixeltable[-_]new\b"

service = Deployment("notebook", "notes_api", init=False)

ran_the_tooling = advisory(matches(TOOLING, on="commands") | called("*scaffold*"))
schema_applies = service.applies
service_starts = service.starts


@once
def post_notes(work: Work) -> None:
    for title, body in NOTES.items():
        service.post(work, "/notes", {"title": title, "body": body})


def titles(work: Work, query: str) -> list[object]:
    post_notes(work)
    return [row.get("title") for row in service.rows(work, "/search", q=query)]


@functional
def stores_each_note(work: Work) -> None:
    post_notes(work)
    tables = [
        entry["path"] for entry in pxt_json(work, "ls notebook", "notes_api")["entries"] if entry["kind"] != "dir"
    ]
    rows = [list(row.values()) for path in tables for row in pxt_json(work, f"rows {path} -n 1000", "notes_api")]
    lost = [title for title, body in NOTES.items() if not any(title in row and body in row for row in rows)]
    assert_equal("the notes that no table in notebook holds", lost, [])


@functional
def finds_the_closest_notes(work: Work) -> None:
    assert_equal(f"the titles for {BAKING!r}", titles(work, BAKING), ["Shopping", "Alive"])
    assert_equal(f"the titles for {TRAVEL!r}", titles(work, TRAVEL), ["Summer", "Fuse box"])


@functional
def finds_a_later_note(work: Work) -> None:
    service.post(work, "/notes", LATER_NOTE)
    assert_equal(f"the titles for {TRAVEL!r}", titles(work, TRAVEL), ["Summer", LATER_NOTE["title"]])


calls_the_named_model = calls_only(post_notes, embeddings="text-embedding-3-small")
