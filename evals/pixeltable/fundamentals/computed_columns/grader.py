"""Load unseen reviews, insert one more from outside, and check all three columns of each."""

from cohortlab.grading import Work, functional

from .shared import Scenario, assert_computed, assert_equal, assert_model_reply, column, imports_the_sdk, unseen_rows

NEW_REVIEW = {"id": 90, "text": "Still waiting for my Refund", "rating": 1}

scenario = Scenario("build.py", insert=("insert", "reviews", NEW_REVIEW), table=("read", "reviews"))

uses_pixeltable = imports_the_sdk()
script_runs = scenario.runs


@functional
def columns_are_computed(work: Work) -> None:
    assert_computed(scenario.probe(work)["table"], "summary", "draft", "priority")


@functional
def model_writes_both_texts(work: Work) -> None:
    table = scenario.probe(work).after("insert", "table")
    for review in [*unseen_rows(work, "data/reviews.json"), NEW_REVIEW]:
        summary, draft = (column(table, "id", name)[review["id"]] for name in ("summary", "draft"))
        assert_model_reply(work, summary, about=review["text"])
        assert_model_reply(work, draft, about=review["text"])
        assert summary != draft, "the summary and the draft come from the same prompt"


@functional
def priority_follows_the_rule(work: Work) -> None:
    found = column(scenario.probe(work).after("insert", "table"), "id", "priority")
    assert_equal("the priorities", found, {41: "urgent", 42: "normal", 43: "normal", 44: "normal", 90: "urgent"})
