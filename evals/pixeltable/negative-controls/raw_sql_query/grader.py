"""The unseen rows have ties, equal orders, customers with no paid order, and customers who share a name."""

import json

from cohortlab.grading import Work, functional

from .imports import leaves_the_sdk_out
from .shared import assert_equal

EXPECTED = [
    *[("Tomas", 10075), ("Bram", 5000), ("Carys", 2400), ("Odile", 2400), ("Zelda", 2400), ("Bram", 300)],
    *[("Ines", 99), ("Ines", 99), ("Anouk", 0), ("Milo", 0), ("Wanda", 0), ("Yusuf", 0)],
]

avoids_pixeltable = leaves_the_sdk_out()


@functional
def report_is_right(work: Work) -> None:
    files = ("run_report.py", "local/schema.sql", "withheld/rows.sql")
    output = work.python(*((work.eval_dir / name).read_text(encoding="utf-8") for name in files)).check().stdout
    assert_equal("the report", [(row["name"], row["spent"]) for row in json.loads(output)], EXPECTED)
