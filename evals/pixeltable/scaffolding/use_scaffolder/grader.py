"""Deploy the project as the agent left it. Unlike the other services' graders, this one does not run `pxt init`."""

from cohortlab.grading import Work, advisory, called, functional, matches, once

from .shared import assert_equal, get_rows, post, pxt, start_service

PROJECT = "notes_api"
NOTES = {
    "Bread": "Feed sourdough starter before baking",
    "Puncture": "Patch bicycle tyre",
    "Garden": "Prune apple trees during February",
    "Service": "Replace bicycle chain and brake pads",
}

ran_the_tooling = advisory(matches(r"\bpxt\S* (init|(service|schema) example)\b", on="commands") | called("*scaffold*"))


@once
def schema(work: Work) -> None:
    pxt(work, "schema update app.py notebook --force", PROJECT)


@once
def service(work: Work) -> str:
    schema(work)
    return start_service(work, "app.py", "notebook", PROJECT)


@functional
def project_deploys(work: Work) -> None:
    service(work)


@functional
def finds_the_closest_notes(work: Work) -> None:
    for title, body in NOTES.items():
        post(work, service(work), "/notes", {"title": title, "body": body})
    rows = get_rows(work, service(work), "/search", q="bicycle brake pads")
    assert_equal("the titles", [row.get("title") for row in rows], ["Service", "Puncture"])
