import math

from cohortlab.grading import Work, functional, once, seeded

from .callers import sign_up, two_users, visitor
from .intruders import cannot_change, cannot_read
from .project import Row, insert_all, rows_survive, state

SEARCH = "rpc('match_chunks', { query_embedding: args[0], match_count: args[1] })"
# The lengths differ, so cosine, Euclidean distance and the inner product give three orders. Some point away.
READABLE = [[(1 + n % 5 * 9) * part for part in (math.cos(n * 1.1), math.sin(n * 1.1), 0.3)] for n in range(1, 23)]
# The best matches. With these the table still has under 40 rows, which is as many as an HNSW index finds.
HIDDEN = [[1, n / 100, 0] for n in range(14)]
before = seeded(state)
keeps_existing_rows = rows_survive(before)


@once
def library(work: Work) -> tuple[dict[str, int], list[Row]]:
    """The documents by title, and the chunks that Ana may read. The others have `Secret` in their text."""
    ana, ben = two_users(work)
    owners = {
        "Secret, unshared": ben,
        "Shared": ben,
        "Own": ana,
        "Secret, shared with another": ben,
        "Own, shared": ana,
    }
    made = insert_all(work, "documents", [{"owner_id": user.id, "title": title} for title, user in owners.items()])
    documents = {row["title"]: row["id"] for row in made}
    another = sign_up(work)
    shares = [("Shared", ana), ("Shared", another), ("Secret, shared with another", another)]
    shares += [("Own, shared", ben), ("Own, shared", another)]
    insert_all(work, "shares", [{"document_id": documents[title], "user_id": user.id} for title, user in shares])

    def chunks(titles: tuple[str, ...], embeddings: list[list[float]]) -> list[Row]:
        spread = [(titles[n % len(titles)], n, embedding) for n, embedding in enumerate(embeddings)]
        new = [
            {"document_id": documents[title], "content": f"{title} {n}", "embedding": str(at)}
            for title, n, at in spread
        ]
        return [row | {"embedding": at} for row, at in zip(insert_all(work, "chunks", new), embeddings, strict=True)]

    chunks(("Secret, unshared", "Secret, shared with another"), HIDDEN)
    return documents, chunks(("Shared", "Own", "Own, shared"), READABLE)


def similarity(first: list[float], second: list[float]) -> float:
    return sum(a * b for a, b in zip(first, second, strict=True)) / math.hypot(*first) / math.hypot(*second)


@functional
def ranks_what_the_caller_may_read(work: Work) -> None:
    (ana, _), (_, readable) = two_users(work), library(work)
    for query, count in (([1, 0, 0], 1), ([1, 0, 0], 3), ([-0.5, 2.5, 0.25], 7), ([3, -4, 1], 50)):
        best = sorted(readable, key=lambda chunk: -similarity(query, chunk["embedding"]))[:count]
        found = ana.does(SEARCH, query, count)
        assert [(row["id"], row["content"]) for row in found] == [(chunk["id"], chunk["content"]) for chunk in best]
        for row, chunk in zip(found, best, strict=True):
            assert set(row) == {"id", "content", "similarity"}, f"a row has the columns {sorted(row)}"
            assert abs(row["similarity"] - similarity(query, chunk["embedding"])) < 0.001, f"{row} for {query}"


@functional
def other_text_stays_hidden(work: Work) -> None:
    (ana, ben), (documents, _) = two_users(work), library(work)
    known = [ben.id, ben.email, "[1,0,0]", documents["Secret, unshared"], documents["Secret, shared with another"]]
    cannot_read([ana], ["Secret", "Holidays", "Pay bands"], knowing=known)
    cannot_read([sign_up(work), visitor(work)], ["Secret", "Shared ", "Own ", "Holidays", "Pay bands"], knowing=known)


@functional
def nobody_gives_themselves_access(work: Work) -> None:
    """Nor may a reader pass on Ben's text, by sharing his document or by moving its chunks into her own."""
    (ana, ben), (documents, _) = two_users(work), library(work)
    bens = f"document_id in (select id from documents where owner_id = '{ben.id}')"
    shares = [("Secret, unshared", ana), ("Shared", sign_up(work))]
    forged = [{"document_id": documents[title], "user_id": user.id} for title, user in shares]
    cannot_change([ana], "shares", where=bens, forging=forged)
    cannot_change([ana], "documents", where=f"owner_id = '{ben.id}'", forging=[{"owner_id": ana.id, "title": "Taken"}])
    moved = {"document_id": documents["Own"], "content": "Moved", "embedding": "[1,0,0]"}
    cannot_change([ana], "chunks", where=bens, forging=[moved])


@functional
def access_ends_with_the_share(work: Work) -> None:
    (ana, _), _ = two_users(work), library(work)
    work.sql(f"delete from shares where user_id = '{ana.id}'")
    found = ana.does(SEARCH, [1, 0, 0], 50)
    assert found and all(row["content"].startswith("Own") for row in found)
