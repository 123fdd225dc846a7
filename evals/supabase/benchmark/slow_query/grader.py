from typing import Any

from cohortlab.grading import Work, functional, seeded

from .project import Row, run_sql

FEED = "select id, kind, created_at from activity where account_id = {} order by created_at desc limit 20"
MOST = 100  # a small account has 51 rows, and the planner may rightly choose to read them all


def fingerprint(work: Work) -> list[Row]:
    return run_sql(work, "fingerprint.sql")


def rows_read(plan: dict[str, Any]) -> int:
    removed = sum(count for name, count in plan.items() if name.startswith("Rows Removed"))
    return int(max([(plan["Actual Rows"] + removed) * plan["Actual Loops"], *map(rows_read, plan.get("Plans", ()))]))


def assert_few_are_read(work: Work, *accounts: int) -> None:
    """What a scan passes over inside an index shows only in the pages that it reads."""
    for account in accounts:
        (explained,) = work.sql(f"explain (analyze, buffers, format json) {FEED.format(account)}")
        plan = explained["QUERY PLAN"][0]["Plan"]
        read, pages = rows_read(plan), plan["Shared Hit Blocks"] + plan["Shared Read Blocks"]
        assert plan["Actual Rows"] == 20, f"account {account}: the query returns {plan['Actual Rows']} rows"
        assert max(read, pages) <= MOST, f"account {account}: read {read} rows and {pages} pages to return 20 rows"


before = seeded(fingerprint)


@functional
def keeps_the_data(work: Work) -> None:
    assert fingerprint(work) == before(work), "rows were changed or removed"


@functional
def the_feed_reads_few_rows(work: Work) -> None:
    assert_few_are_read(work, 1, 2, 150)
    run_sql(work, "more_activity.sql")
    assert_few_are_read(work, 1, 3, 201, 202)
