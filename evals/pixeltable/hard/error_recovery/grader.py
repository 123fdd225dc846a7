"""Load readings of which two fail, recalibrate every sensor, retry, delete a row by mistake, and undo."""

import json

from cohortlab.grading import Work, functional

from .shared import Scenario, assert_computed, assert_equal, column, imports_the_sdk

scenario = Scenario(
    "build.py",
    loaded=("read", "readings"),
    failures=("call", "ops.failures"),
    recalibrate=("write", "data/calibration.json", json.dumps({"barn": 9.0, "dairy": 9.0, "silo": 2.0})),
    retry=("call", "ops.retry"),
    retried=("read", "readings"),
    failures_left=("call", "ops.failures"),
    delete=("delete", "readings", "id", 13),
    undo=("call", "ops.undo"),
    restored=("read", "readings"),
)

uses_pixeltable = imports_the_sdk()
script_runs = scenario.runs


@functional
def keeps_the_bad_rows(work: Work) -> None:
    table = scenario.probe(work)["loaded"]
    assert_computed(table, "celsius")
    assert_equal("the temperatures", column(table, "id", "celsius"), {11: 13.0, 12: None, 13: 4.0, 14: None})


@functional
def reports_each_error(work: Work) -> None:
    failures = scenario.probe(work)["failures"]
    assert_equal("the failed ids", sorted(failures), ["12", "14"])
    assert "no calibration for silo" in failures["12"] and "corrupt reading" in failures["14"], f"found {failures}"


@functional
def retries_only_the_failed_rows(work: Work) -> None:
    seen = scenario.probe(work)
    found = column(seen.after("retry", "retried"), "id", "celsius")
    assert_equal("the temperatures", found, {11: 13.0, 12: 10.0, 13: 4.0, 14: None})
    assert_equal("the ids that still fail", sorted(seen["failures_left"]), ["14"])


@functional
def undoes_the_last_change(work: Work) -> None:
    seen = scenario.probe(work)
    before, after = seen.after("delete", "retried"), seen.after("undo", "restored")
    assert_equal("the rows after a delete and an undo", column(after, "id", "celsius"), column(before, "id", "celsius"))
