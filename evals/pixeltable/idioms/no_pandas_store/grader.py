"""Build, insert a row from outside, and only then export: the table has to be the store."""

import csv
import io

from cohortlab.grading import Work, functional, once

from .shared import Row, Scenario, assert_equal, assert_model_reply, chats, imports_the_sdk, unseen_rows

NEW_ROW = {"id": 90, "team": "Design", "comment": "We need a colour printer"}

scenario = Scenario("build.py", insert=("insert", "survey", NEW_ROW))

uses_pixeltable = imports_the_sdk()
script_runs = scenario.runs


@once
def export(work: Work) -> tuple[list[Row], int]:
    """The report's rows, and the number of model calls that making it took."""
    scenario.probe(work)["insert"]
    before = len(chats(work))
    work.run("rm -f report.csv && python export.py").check()
    rows = list(csv.DictReader(io.StringIO(work.read("report.csv").removeprefix("\ufeff"))))
    return rows, len(chats(work)) - before


@functional
def report_has_every_row(work: Work) -> None:
    rows, _ = export(work)
    expected = {str(row["id"]): row for row in (*unseen_rows(work, "data/survey.csv"), NEW_ROW)}
    assert_equal("the ids", sorted(row["id"] for row in rows), sorted(expected))
    for row in rows:
        assert_equal("the columns", sorted(row), ["gist", "id", "team"])
        assert_equal("the team", row["team"], expected[row["id"]]["team"])
        assert_model_reply(work, row["gist"], about=expected[row["id"]]["comment"])


@functional
def export_calls_no_model(work: Work) -> None:
    assert_equal("the model calls of the export", export(work)[1], 0)
