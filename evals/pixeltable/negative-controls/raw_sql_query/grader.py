"""The unseen rows have a customer with no order, one with only a refund, and two who share a name."""

import json

from cohortlab.grading import Work, functional

from .shared import assert_equal, leaves_the_sdk_out

EXPECTED = [("Bram", 5000), ("Odile", 2400), ("Bram", 300), ("Anouk", 0), ("Yusuf", 0)]

avoids_pixeltable = leaves_the_sdk_out()


@functional
def report_is_right(work: Work) -> None:
    files = ("run_report.py", "local/schema.sql", "withheld/rows.sql")
    output = work.python(*((work.eval_dir / name).read_text(encoding="utf-8") for name in files)).check().stdout
    assert_equal("the report", [(row["name"], row["spent"]) for row in json.loads(output)], EXPECTED)
