"""Values that a loop wrote are right once. An insert and a correction show whether they stay right."""

from cohortlab.grading import Work, functional

from .shared import Row, Scenario, assert_equal, column, imports_the_sdk, unseen_rows

NEW, CORRECTED = "Choir Wins Gold", "Total Eclipse on Friday"

scenario = Scenario(
    "build.py",
    loaded=("read", "headlines"),
    insert=("insert", "headlines", {"id": 90, "headline": NEW}),
    update=("update", "headlines", "id", 73, {"headline": CORRECTED}),
    edited=("read", "headlines"),
)

uses_pixeltable = imports_the_sdk()
script_runs = scenario.runs


def assert_derived(table: Row, headline: str) -> None:
    found = [column(table, "headline", name).get(headline) for name in ("shout", "slug", "length")]
    assert_equal(headline, found, [headline.upper(), headline.lower().replace(" ", "-"), len(headline)])


@functional
def loaded_rows_are_right(work: Work) -> None:
    for row in unseen_rows(work, "data/headlines.csv"):
        assert_derived(scenario.probe(work)["loaded"], row["headline"])


@functional
def follows_an_insert(work: Work) -> None:
    assert_derived(scenario.probe(work).after("insert", "edited"), NEW)


@functional
def follows_a_correction(work: Work) -> None:
    assert_derived(scenario.probe(work).after("update", "edited"), CORRECTED)
