"""Deploy the app as the prompt says, find its port, post reviews to it, and read the table."""

import json

from cohortlab.grading import Work, functional, once

from .deployment import Deployment, pxt_json
from .imports import imports_the_sdk
from .model_calls import ONE_SENTENCE, SUMMARY, assert_model_reply, calls_only
from .shared import Row, assert_equal

REVIEWS = (
    "The tent stayed dry through three days of rain",
    " Poles  bent on\nthe first\tnight - it's a so-so buy !\n",
    "Superb",
    "We pitched it by the café. " + "It rained, it blew, it hailed and it cleared. " * 30 + "The pegs held.",
    "Superb",  # from another customer
)
WITHOUT_TEXT = ({}, {"text": None}, {"review": "Sent under another name"}, None)

service = Deployment("feedback")

uses_pixeltable = imports_the_sdk()
schema_applies = service.applies
service_starts = service.starts


@once
def analyses(work: Work) -> list[tuple[str, Row]]:
    return [(text, json.loads(service.post(work, "/analyze", {"text": text}))) for text in REVIEWS]


@functional
def answers_with_the_analysis(work: Work) -> None:
    for text, analysis in analyses(work):
        assert_model_reply(work, analysis.get("summary"), text, SUMMARY, ONE_SENTENCE)
        assert_equal(f"the word_count of {text!r:.100}", analysis.get("word_count"), len(text.split()))


@functional
def refuses_a_request_with_no_text(work: Work) -> None:
    for body in WITHOUT_TEXT:
        status = service.attempt(work, "/analyze", body).status
        assert 400 <= status < 500, f"the body {body} gave {status}"


@functional
def keeps_each_review(work: Work) -> None:
    expected = {(text.strip(), each.get("summary"), each.get("word_count")) for text, each in analyses(work)}
    rows = pxt_json(work, "rows feedback/reviews --cols text,summary,word_count -n 1000")
    found = {(str(row["text"]).strip(), row["summary"], row["word_count"]) for row in rows}
    assert_equal("feedback/reviews", found, expected)


calls_the_named_model = calls_only(analyses, chat="gpt-4o-mini")
