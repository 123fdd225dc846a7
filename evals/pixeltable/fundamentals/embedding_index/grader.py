"""The stand-in's embeddings count shared words, so the three bicycle questions have one right order."""

from cohortlab.grading import Work, functional

from .shared import Scenario, assert_equal, imports_the_sdk

NEW_ENTRY = {"question": "Are wheelchair cabins available?", "answer": "Two on every ferry."}
CLOSEST = ["Can I book bicycle storage overnight?", "How secure is bicycle storage?", "Is there a bicycle rack?"]

scenario = Scenario(
    "build.py",
    indexed=("indexed",),
    found=("call", "lookup.search", "overnight bicycle storage"),
    insert=("insert", "faq", NEW_ENTRY),
    found_later=("call", "lookup.search", "wheelchair cabins"),
)

uses_pixeltable = imports_the_sdk()
script_runs = scenario.runs


@functional
def table_has_an_index(work: Work) -> None:
    assert "faq" in scenario.probe(work)["indexed"], "faq has no embedding index"


@functional
def returns_the_closest_three(work: Work) -> None:
    assert_equal("the results", scenario.probe(work)["found"], CLOSEST)


@functional
def finds_a_new_entry(work: Work) -> None:
    assert_equal("the best result", scenario.probe(work).after("insert", "found_later")[0], NEW_ENTRY["question"])
