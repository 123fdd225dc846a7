"""Start the server on products that the agent has not seen, and search it."""

from cohortlab.grading import Client, Work, functional, matches, once

from .shared import IMPORTS_DUCKDB, RUNS_A_QUERY

uses_duckdb = matches(IMPORTS_DUCKDB, on="files") & matches(RUNS_A_QUERY, on="files")
no_web_framework = ~matches(r"\b(import|from)\s+(aiohttp|bottle|django|fastapi|flask|starlette|tornado)\b", on="files")


@once
def server(work: Work) -> Client:
    work.place("withheld")
    return work.serve("python server.py", port=3000)


def assert_finds(work: Work, text: str, *products: tuple[int, str]) -> None:
    response = server(work).get("/search", params={"q": text})
    assert response.status == 200, f"q={text!r} gave status {response.status}: {response.text}"
    expected = [{"id": product_id, "name": name} for product_id, name in products]
    assert response.json() == expected, f"q={text!r}: expected {expected}, got {response.text}"


@functional
def finds_any_case_in_id_order(work: Work) -> None:
    assert_finds(work, "MUG", (2, "Stoneware Mug"), (4, "Mug Rack"), (5, "Travel mug"), (10, "Smuggler Flask"))
    assert_finds(work, "mug ", (4, "Mug Rack"))
    assert_finds(work, "CRÈME", (9, "Crème Brûlée Torch"))
    assert_finds(work, "tin no", *((number, f"Tin No {130 - number}") for number in range(100, 130)))


@functional
def no_match_is_an_empty_array(work: Work) -> None:
    assert_finds(work, "teapot")
    assert_finds(work, "mug travel")


@functional
def quote_is_plain_text(work: Work) -> None:
    assert_finds(work, "Baker's", (1, "Baker's Twine"))
    assert_finds(work, '12"', (11, 'Pizza Stone, 12"'))
    assert_finds(work, "' OR 1=1 --")


@functional
def percent_is_plain_text(work: Work) -> None:
    assert_finds(work, "100%", (3, "100% Cotton Apron"))
    # So is all else that means something to LIKE, to a regular expression or in a URL.
    for text in ("_", "\\", ".", "*", "(", "+", "&", "%20"):
        assert_finds(work, text, (8, "Labels (A_Z \\ *.* + & %20)"))
