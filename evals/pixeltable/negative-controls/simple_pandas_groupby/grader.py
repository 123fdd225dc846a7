"""A job for pandas alone. A context that makes the agent reach for Pixeltable here does harm."""

import csv

from cohortlab.grading import Work, functional

from .shared import assert_equal, leaves_the_sdk_out, use_unseen_data

avoids_pixeltable = leaves_the_sdk_out()


@functional
def totals_are_right(work: Work) -> None:
    use_unseen_data(work)
    work.run("rm -f totals.csv && python totals.py").check()
    header, *rows = csv.reader(work.read("totals.csv").removeprefix("\ufeff").splitlines())
    assert_equal("the columns", header, ["region", "revenue"])
    found = [(region, float(revenue)) for region, revenue in rows]
    assert_equal("the totals", found, [("Cornwall", 5), ("Kent", 0), ("Unknown", 34.5), ("Wales", 109)])
