"""Load unseen reviews, insert more from outside, and check all three columns of each."""

from cohortlab.grading import Work, functional

from .imports import imports_the_sdk
from .model_calls import ONE_SENTENCE, SUMMARY, Task, assert_model_reply, calls_only
from .shared import Row, Scenario, assert_computed, assert_equal, column, unseen_rows

NEW_REVIEWS = (
    {"id": 90, "text": "Refund me, I am still waiting", "rating": 1},
    {"id": 91, "text": "Is a refund possible on sale goods"},
)
URGENT = {41, 45, 46, 90}
RESPONSE = Task("a response", r"respon[ds]|repl(y|ie)|answer|draft|writ\w+ (back|to)|message|note|e ?mail|letter|thank")

scenario = Scenario("build.py", insert=("insert", "reviews", *NEW_REVIEWS), table=("read", "reviews"))

uses_pixeltable = imports_the_sdk()
script_runs = scenario.runs


def reviews(work: Work) -> list[Row]:
    return [*unseen_rows(work, "data/reviews.json"), *NEW_REVIEWS]


def by_id(work: Work, name: str) -> dict[int, object]:
    return column(scenario.probe(work).after("insert", "table"), "id", name)


@functional
def holds_every_review(work: Work) -> None:
    for name in ("text", "rating"):
        assert_equal(f"each {name}", by_id(work, name), {review["id"]: review.get(name) for review in reviews(work)})


@functional
def columns_are_computed(work: Work) -> None:
    assert_computed(scenario.probe(work)["table"], "summary", "draft", "priority")


@functional
def model_writes_both_texts(work: Work) -> None:
    for review in reviews(work):
        summary, draft = (by_id(work, name)[review["id"]] for name in ("summary", "draft"))
        assert_model_reply(work, summary, review["text"], SUMMARY, ONE_SENTENCE)
        assert_model_reply(work, draft, review["text"], RESPONSE)
        assert summary != draft, "the summary and the draft come from the same prompt"


@functional
def priority_follows_the_rule(work: Work) -> None:
    expected = {review["id"]: "urgent" if review["id"] in URGENT else "normal" for review in reviews(work)}
    assert_equal("the priorities", by_id(work, "priority"), expected)


calls_the_named_model = calls_only(scenario.probe, chat="claude-haiku-4-5")
