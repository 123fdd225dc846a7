"""Run the script on unseen tickets, then read the table's history to see when and how `word_count` was filled."""

from cohortlab.grading import Work, functional

from .imports import imports_the_sdk
from .shared import Row, Scenario, assert_computed, assert_equal, assert_mirrors, column, unseen_rows

NEW_TICKETS = (
    {"ticket": "T-9001", "customer": "Kestrel Audio", "message": "Where  do I\tfind last year's receipts?\r\n"},
    {"ticket": "T-9002", "customer": "Larch Tiles", "message": ""},
    {"ticket": "T-9003", "customer": "Larch Tiles", "message": " \n "},
)

scenario = Scenario(
    "ingest.py", table=("read", "tickets"), insert=("insert", "tickets", *NEW_TICKETS), later=("read", "tickets")
)

uses_pixeltable = imports_the_sdk()
script_runs = scenario.runs


def batches(work: Work) -> list[list[Row]]:
    return [unseen_rows(work, f"data/{month}.csv") for month in ("january", "february")]


@functional
def holds_both_batches(work: Work) -> None:
    assert_mirrors(scenario.probe(work)["table"], [row for batch in batches(work) for row in batch])


@functional
def column_is_computed(work: Work) -> None:
    assert_computed(scenario.probe(work)["table"], "word_count")


@functional
def column_follows_both_batches(work: Work) -> None:
    table = scenario.probe(work)["table"]
    added = table["columns"]["word_count"]["version_added"]
    versions = sorted(table["versions"], key=lambda version: version["version"])
    inserts = [version["inserts"] for version in versions if version["version"] < added and version["inserts"]]
    assert_equal("the rows inserted before word_count was added", inserts, [len(batch) for batch in batches(work)])


@functional
def reloads_nothing(work: Work) -> None:
    inserts = sum(version["inserts"] for version in scenario.probe(work)["table"]["versions"])
    assert_equal("the rows ever inserted", inserts, sum(map(len, batches(work))))


@functional
def old_rows_are_backfilled(work: Work) -> None:
    expected = {row["ticket"]: len(row["message"].split()) for batch in batches(work) for row in batch}
    assert_equal("the counts", column(scenario.probe(work)["table"], "ticket", "word_count"), expected)


@functional
def new_row_is_counted(work: Work) -> None:
    counts = column(scenario.probe(work).after("insert", "later"), "ticket", "word_count")
    for row in NEW_TICKETS:
        assert_equal(f"the count for {row['message']!r}", counts[row["ticket"]], len(row["message"].split()))
