"""The section that is asked for has two paragraphs and two neighbours, so both a finer and a coarser split show."""

from cohortlab.grading import Work, functional, matches

from .shared import Scenario, imports_the_sdk

scenario = Scenario(
    "build.py",
    found=("call", "lookup.search", "descale espresso machine"),
    insert=("insert", "pages", {"document": "later/safety.md"}),
    found_later=("call", "lookup.search", "defibrillator cabinet"),
)

uses_pixeltable = imports_the_sdk()
avoids_frameworks = ~matches(
    r"^\s*(import|from) (langchain|llama_index|haystack|chromadb|faiss|pinecone|qdrant|lancedb)", on="files"
)
script_runs = scenario.runs


@functional
def returns_one_whole_section(work: Work) -> None:
    text = scenario.probe(work)["found"]
    assert "every Friday" in text and "Citric acid" in text, f"this is not the whole espresso section: {text!r}"
    assert "own cups" not in text and "Unlabelled" not in text, f"this is more than one section: {text!r}"


@functional
def finds_a_later_page(work: Work) -> None:
    text = scenario.probe(work).after("insert", "found_later")
    assert "lift four" in text, f"the search gave {text!r}"
