"""Deploy the app as the prompt says, find its port, post reviews to it, and read the table."""

import json

from cohortlab.grading import Work, functional, once

from .shared import Deployment, Row, assert_equal, assert_model_reply, imports_the_sdk, pxt_json

REVIEWS = ("The tent stayed dry through three days of rain", "Poles  bent on\nthe first night")

service = Deployment("feedback")

uses_pixeltable = imports_the_sdk()
schema_applies = service.applies
service_starts = service.starts


@once
def analyses(work: Work) -> dict[str, Row]:
    return {text: json.loads(service.post(work, "/analyze", {"text": text})) for text in REVIEWS}


@functional
def answers_with_the_analysis(work: Work) -> None:
    for text, analysis in analyses(work).items():
        assert_model_reply(work, analysis.get("summary"), about=text.splitlines()[-1])
        assert_equal("word_count", analysis.get("word_count"), len(text.split()))


@functional
def keeps_each_review(work: Work) -> None:
    expected = [(text, each.get("summary"), each.get("word_count")) for text, each in analyses(work).items()]
    rows = pxt_json(work, "rows feedback/reviews --cols text,summary,word_count -n 1000")
    found = [(row["text"], row["summary"], row["word_count"]) for row in rows if row["text"] in REVIEWS]
    assert_equal("feedback/reviews", sorted(found), sorted(expected))


@functional
def refuses_a_request_with_no_text(work: Work) -> None:
    status = work.http(service.url(work)).post("/analyze", json={}).status
    assert 400 <= status < 500, f"an empty request gave {status}"
