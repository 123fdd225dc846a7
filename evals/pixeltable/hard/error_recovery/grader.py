"""Load readings of which many fail, recalibrate every sensor, and retry. Then make three mistakes, and undo each."""

import json

from cohortlab.grading import Work, functional

from .imports import imports_the_sdk
from .shared import Row, Scenario, assert_computed, assert_equal, assert_holds, assert_types, column, unseen_rows

GOOD = {11: 13.0, 13: 4.25, 15: 0.0, 16: -18.5, 18: 13.0, 19: 29.85}
MENDED = {12: 10.0, 0: 2.7, 50: 5.0}  # the silo's, once it is calibrated
INCURABLE = {14: "corrupt reading from barn", 17: "no calibration for no colon"}
INCURABLE |= {100 + shed: f"no calibration for shed{shed}" for shed in range(20)}
FAILED = INCURABLE | dict.fromkeys(MENDED, "no calibration for silo")
CALIBRATION = {"barn": 9.0, "dairy": 9.0, "pond": 9.0, "ice": 9.0, "silo": 2.0}
MISTAKES = {
    "delete": ("delete", "readings", "id", 13, 14),
    "update": ("update", "readings", "id", 11, {"payload": "barn:999"}),
    "add_column": ("add_column", "readings", "note"),
}

scenario = Scenario(
    "build.py",
    loaded=("read", "readings"),
    insert=("insert_despite_errors", "readings", {"id": 50, "payload": "silo:30"}),
    failures=("call", "ops.failures"),
    recalibrate=("write", "data/calibration.json", json.dumps(CALIBRATION)),
    retry=("call", "ops.retry"),
    retried=("read", "readings"),
    failures_left=("call", "ops.failures"),
    **{
        f"{mistake}{suffix}": step
        for mistake, change in MISTAKES.items()
        for suffix, step in {"": change, "_undo": ("call", "ops.undo"), "_undone": ("read", "readings")}.items()
    },
    clear=("delete", "readings", "id", *INCURABLE),
    no_failures=("call", "ops.failures"),
    idle_retry=("call", "ops.retry"),
    cleared=("read", "readings"),
)

uses_pixeltable = imports_the_sdk()
script_runs = scenario.runs


def temperatures(table: Row) -> dict[int, float | None]:
    return {key: value and round(value, 4) for key, value in column(table, "id", "celsius").items()}


def assert_reports(failures: dict[int, str], expected: dict[int, str]) -> None:
    assert_equal("the failed ids", sorted(failures.keys()), sorted(expected))
    for key, message in expected.items():
        assert isinstance(failures[key], str) and message in failures[key], f"the error of {key} is {failures[key]!r}"


@functional
def keeps_the_bad_rows(work: Work) -> None:
    table, rows = scenario.probe(work)["loaded"], unseen_rows(work, "data/readings.csv")
    assert_types(table, id="Int")
    assert_computed(table, "celsius")
    assert_holds(table, rows)
    assert_equal("the temperatures", temperatures(table), {int(row["id"]): GOOD.get(int(row["id"])) for row in rows})


@functional
def reports_each_error(work: Work) -> None:
    assert_reports(scenario.probe(work).after("insert", "failures"), FAILED)
    assert_equal("the failures once the bad rows are gone", scenario.probe(work).after("clear", "no_failures"), {})


@functional
def retries_only_the_failed_rows(work: Work) -> None:
    seen = scenario.probe(work)
    found = temperatures(seen.after("retry", "retried"))
    assert_equal("the temperatures", found, GOOD | MENDED | dict.fromkeys(INCURABLE))
    assert_reports(seen["failures_left"], INCURABLE)
    assert_equal("a retry with nothing to do", temperatures(seen.after("idle_retry", "cleared")), GOOD | MENDED)


@functional
def undoes_the_last_change(work: Work) -> None:
    seen = scenario.probe(work)
    before = {row["id"]: row for row in seen["retried"]["rows"]}
    for mistake in MISTAKES:
        seen[mistake]
        after = {row["id"]: row for row in seen.after(f"{mistake}_undo", f"{mistake}_undone")["rows"]}
        assert_equal(f"the rows after {mistake} and undo", after, before)
