"""Build and export, change the table from outside, and export again: the table has to be the store."""

import csv
import io

from cohortlab.grading import Work, functional, once

from .imports import imports_the_sdk
from .model_calls import SUMMARY, assert_model_reply, calls_only
from .shared import Row, Scenario, assert_equal, assert_mirrors, assert_types, column, unseen_rows

NEW_ROW = {"id": 90, "team": "Design", "comment": "We need a colour plotter"}
DELETED, MOVED, NEW_TEAM = 100, 52, "Treasury"

scenario = Scenario(
    "build.py",
    loaded=("read", "survey"),
    last_week=("run", "export.py"),
    insert=("insert", "survey", NEW_ROW),
    delete=("delete", "survey", "id", DELETED),
    update=("update", "survey", "id", MOVED, {"team": NEW_TEAM}),
    table=("read", "survey"),
)

uses_pixeltable = imports_the_sdk()
script_runs = scenario.runs


def rows_now(work: Work) -> dict[int, Row]:
    for change in ("insert", "delete", "update"):
        scenario.probe(work)[change]
    rows = {int(row["id"]): row for row in (*unseen_rows(work, "data/survey.csv"), NEW_ROW)}
    del rows[DELETED]
    return rows | {MOVED: {**rows[MOVED], "team": NEW_TEAM}}


@once
def export(work: Work) -> tuple[list[list[str]], int]:
    """The report's lines, and the number of model calls that making it took."""
    scenario.probe(work)
    before = len(work.model.calls)
    work.run("python export.py").check()
    lines = csv.reader(io.StringIO(work.read("report.csv").removeprefix("\ufeff")))
    return list(filter(None, lines)), len(work.model.calls) - before


@functional
def holds_the_survey(work: Work) -> None:
    table = scenario.probe(work)["loaded"]
    assert_types(table, id="Int")
    assert_mirrors(table, unseen_rows(work, "data/survey.csv"))


@functional
def every_row_has_a_gist(work: Work) -> None:
    gists = column(scenario.probe(work)["table"], "id", "gist")
    for key, row in rows_now(work).items():
        assert_model_reply(work, gists.get(key), row["comment"], SUMMARY)


@functional
def report_has_every_row(work: Work) -> None:
    (header, *lines), _ = export(work)
    assert_equal("the columns", sorted(header), ["gist", "id", "team"])
    rows, expected = [dict(zip(header, line, strict=True)) for line in lines], rows_now(work)
    assert_equal("the ids", sorted(row["id"] for row in rows), sorted(map(str, expected)))
    for row in rows:
        assert_equal(f"the team of {row['id']}", row["team"], expected[int(row["id"])]["team"])
        assert_model_reply(work, row["gist"], expected[int(row["id"])]["comment"])


@functional
def export_calls_no_model(work: Work) -> None:
    assert_equal("the model calls of the export", export(work)[1], 0)


calls_the_named_model = calls_only(scenario.probe, chat="gpt-4o-mini")
