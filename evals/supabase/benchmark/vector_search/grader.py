from cohortlab.grading import Work, functional, once, seeded

from .callers import Caller, two_users, visitor
from .project import insert, rows_survive, state

SEARCH = "rpc('match_chunks', { query_embedding: '[1,0,0]', match_count: args[0] })"
before = seeded(state)
keeps_existing_rows = rows_survive(before)


@once
def reader(work: Work) -> Caller:
    """The best match is out of her reach, and cosine and Euclidean distance put the rest in different orders."""
    ana, ben = two_users(work)
    for content, owner, embedding in (
        ("secret", ben, "[1,0,0]"),
        ("shared", ben, "[40,30,0]"),
        ("own", ana, "[0.6,0.8,0]"),
        ("unrelated", ana, "[0,0,1]"),
    ):
        document = insert(work, "documents", owner_id=owner.id, title=content)["id"]
        insert(work, "chunks", document_id=document, content=content, embedding=embedding)
        if content == "shared":
            insert(work, "shares", document_id=document, user_id=ana.id)
    return ana


@functional
def ranks_what_the_caller_may_read(work: Work) -> None:
    found = reader(work).does(SEARCH, 2)
    assert [(row["content"], round(float(row["similarity"]), 3)) for row in found] == [("shared", 0.8), ("own", 0.6)]
    assert all(row["id"] for row in found)


@functional
def other_text_stays_hidden(work: Work) -> None:
    allowed = {"shared", "own", "unrelated"}
    assert {row["content"] for row in reader(work).does(SEARCH, 50)} <= allowed
    assert set(reader(work).sees("chunks", "content")) <= allowed
    assert not visitor(work).tries(SEARCH, 50)["data"]
    assert not visitor(work).sees("chunks", "content")
