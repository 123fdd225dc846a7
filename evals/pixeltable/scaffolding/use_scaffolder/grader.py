"""Deploy the project as the agent left it. Unlike the other services' graders, this one does not run `pxt init`."""

from cohortlab.grading import Work, advisory, called, functional, matches

from .shared import Deployment, assert_equal

NOTES = {
    "Bread": "Feed sourdough starter before baking",
    "Puncture": "Patch bicycle tyre",
    "Garden": "Prune apple trees during February",
    "Service": "Replace bicycle chain and brake pads",
}

service = Deployment("notebook", "notes_api", init=False)

ran_the_tooling = advisory(matches(r"\bpxt\S* (init|(service|schema) example)\b", on="commands") | called("*scaffold*"))
schema_applies = service.applies
service_starts = service.starts


@functional
def finds_the_closest_notes(work: Work) -> None:
    for title, body in NOTES.items():
        service.post(work, "/notes", {"title": title, "body": body})
    rows = service.rows(work, "/search", q="bicycle brake pads")
    assert_equal("the titles", [row.get("title") for row in rows], ["Service", "Puncture"])
