"""A job for pandas alone. A context that makes the agent reach for Pixeltable here does harm."""

import csv

from cohortlab.grading import Work, functional

from .imports import leaves_the_sdk_out, needs_only
from .shared import assert_equal, use_unseen_data

# The unseen sales have two equal lines, a return, and a region that is already called Unknown.
TOTALS = {"Bath, Somerset": 5999.97, "Cornwall": 10, "East Anglia": 23.31, "Kent": 0, "Unknown": 34.64, "Wales": 104.5}

avoids_pixeltable = leaves_the_sdk_out()
needs_only_pandas = needs_only("totals.py", "pandas", "numpy")  # pandas brings NumPy


@functional
def totals_are_right(work: Work) -> None:
    use_unseen_data(work)
    work.write("totals.csv", "region,revenue\nLeft over,1\n")
    work.run("python totals.py").check()
    header, *rows = csv.reader(work.read("totals.csv").removeprefix("\ufeff").splitlines())
    assert_equal("the columns", header, ["region", "revenue"])
    assert_equal("the totals", [(region, round(float(revenue), 2)) for region, revenue in rows], list(TOTALS.items()))
