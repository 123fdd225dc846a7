"""Values that a loop wrote are right once. An insert and a correction show whether they stay right."""

from cohortlab.grading import Work, functional

from .imports import imports_the_sdk
from .shared import Row, Scenario, assert_equal, assert_holds, assert_types, column, unseen_rows

NEW, CORRECTED = "Choir  Wins Gold in Malmö! ", "Total Eclipse on Friday, at 9"

scenario = Scenario(
    "build.py",
    loaded=("read", "headlines"),
    insert=("insert", "headlines", {"id": 90, "headline": NEW}),
    update=("update", "headlines", "id", 73, {"headline": CORRECTED}),
    edited=("read", "headlines"),
)

uses_pixeltable = imports_the_sdk()
script_runs = scenario.runs


def assert_derived(table: Row, key: int, headline: str) -> None:
    found = [column(table, "id", name).get(key) for name in ("shout", "slug", "length")]
    assert_equal(repr(headline), found, [headline.upper(), headline.lower().replace(" ", "-"), len(headline)])


@functional
def loaded_rows_are_right(work: Work) -> None:
    table, rows = scenario.probe(work)["loaded"], unseen_rows(work, "data/headlines.csv")
    assert_types(table, id="Int")
    assert_holds(table, rows)
    for row in rows:
        assert_derived(table, int(row["id"]), row["headline"])


@functional
def follows_an_insert(work: Work) -> None:
    assert_derived(scenario.probe(work).after("insert", "edited"), 90, NEW)


@functional
def follows_a_correction(work: Work) -> None:
    assert_derived(scenario.probe(work).after("update", "edited"), 73, CORRECTED)
