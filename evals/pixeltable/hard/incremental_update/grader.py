"""Run the script on unseen tickets, then read the table's history to see when and how `word_count` was filled."""

import csv
import json
from typing import Any

from cohortlab.grading import Work, functional, matches, once

from .shared import probe

NEW_TICKET = {"ticket": "T-9001", "customer": "Kestrel Audio", "message": "Where  do I\tfind last year's receipts?"}

uses_pixeltable = matches(r"\b(import|from) pixeltable\b", on="files")


def batches(work: Work) -> list[list[dict[str, str]]]:
    paths = [work.eval_dir / "withheld" / "data" / name for name in ("january.csv", "february.csv")]
    return [list(csv.DictReader(path.read_text(encoding="utf-8").splitlines(keepends=True))) for path in paths]


@once
def ingest(work: Work) -> None:
    work.place("withheld")
    work.run("python ingest.py").check()


@once
def table(work: Work) -> Any:
    ingest(work)
    return probe(work, json.dumps(NEW_TICKET))


def word_count_column(work: Work) -> Any:
    columns = table(work)["columns"]
    assert "word_count" in columns, f"the columns are {list(columns)}"
    return columns["word_count"]


@functional
def script_runs(work: Work) -> None:
    ingest(work)


@functional
def column_is_computed(work: Work) -> None:
    assert word_count_column(work)["is_computed"], "word_count is an ordinary column"


@functional
def column_follows_both_batches(work: Work) -> None:
    added = word_count_column(work)["version_added"]
    earlier = [version for version in table(work)["versions"] if version["version"] < added]
    inserts = [version["inserts"] for version in earlier if version["inserts"]]
    expected = [len(batch) for batch in batches(work)]
    assert inserts == expected, f"word_count was added after inserts of {inserts} rows, expected {expected}"


@functional
def old_rows_are_backfilled(work: Work) -> None:
    counts = sorted((row["ticket"], row.get("word_count")) for row in table(work)["rows"])
    expected = sorted((row["ticket"], len(row["message"].split())) for batch in batches(work) for row in batch)
    assert counts == expected, f"the counts are {counts}, expected {expected}"


@functional
def new_row_is_counted(work: Work) -> None:
    row = table(work)["inserted"]
    assert row.get("word_count") == len(NEW_TICKET["message"].split()), f"inserting a ticket gave {row}"
