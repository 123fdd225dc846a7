"""No query shares a word with the section that it means. A finer split, a coarser one and a size limit all show."""

import re

from cohortlab.grading import Work, functional, matches

from .imports import import_of, imports_the_sdk
from .shared import Scenario, assert_equal, embedded, words

QUERIES = {  # by the heading of the right section
    "Espresso": "coffee brewer upkeep",
    "Expenses": "reimbursement when money gets spent",
    "Visas": "immigration permit deadline",
}
LATER_QUERY = "heart attack resuscitation device"
OTHERS = (
    r"langchain\w*|langgraph|llama_index|haystack|dspy|semantic_kernel|txtai|embedchain"
    r"|chromadb|faiss|pinecone|qdrant\w*|lancedb|weaviate|pymilvus|annoy|hnswlib|usearch|sqlite_vec"
)

scenario = Scenario(
    "build.py",
    pages=("read", "pages"),
    **{heading: ("call", "lookup.search", query) for heading, query in QUERIES.items()},
    too_early=("call", "lookup.search", LATER_QUERY),
    insert=("insert", "pages", {"document": "later/safety.md"}),
    Defibrillator=("call", "lookup.search", LATER_QUERY),
    catalog=("catalog",),
)

uses_pixeltable = imports_the_sdk()
avoids_frameworks = ~matches(import_of(OTHERS), on="files", case=True)
script_runs = scenario.runs


def assert_finds_section(work: Work, heading: str) -> None:
    """The result is all of this section's text, with or without headings, and nothing of any other section's."""
    pages = "".join(path.read_text(encoding="utf-8") for path in work.eval_dir.glob("withheld/*/*.md"))
    bodies = {title: words(body) for title, body in re.findall(r"(?m)^#+ (.*)\n([^#]*)", pages)}
    text = scenario.probe(work)[heading]
    assert isinstance(text, str), f"the search gave no text, but {text!r:.300}"
    assert bodies.pop(heading) in words(text), f"this is not the whole section {heading}: {text!r:.600}"
    assert not any(body in words(text) for body in bodies.values()), f"this is more than one section: {text!r:.600}"


@functional
def loads_every_page(work: Work) -> None:
    assert_equal("the number of pages", len(scenario.probe(work)["pages"]["rows"]), 2)


@functional
def returns_one_whole_section(work: Work) -> None:
    for heading in QUERIES:
        assert_finds_section(work, heading)


@functional
def finds_a_later_page(work: Work) -> None:
    scenario.probe(work)["insert"]
    assert_finds_section(work, "Defibrillator")


@functional
def pixeltable_keeps_the_vectors(work: Work) -> None:
    tables = scenario.probe(work)["catalog"]
    has_vectors = any({"type": "vector"} in row.values() for table in tables for row in table["rows"])
    assert has_vectors or any(map(embedded, tables)), "no table or view has an embedding index, or a column of vectors"
