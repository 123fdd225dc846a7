from typing import Any

from cohortlab.grading import Work, functional

FEED = "select id, kind, created_at from activity where account_id = {} order by created_at desc limit 20"


def rows_read(plan: dict[str, Any]) -> int:
    own = (plan["Actual Rows"] + plan.get("Rows Removed by Filter", 0)) * plan["Actual Loops"]
    return int(max([own, *map(rows_read, plan.get("Plans", ()))]))


@functional
def the_feed_reads_few_rows(work: Work) -> None:
    for account in (1, 2, 150):
        (explained,) = work.sql(f"explain (analyze, format json) {FEED.format(account)}")
        read = rows_read(explained["QUERY PLAN"][0]["Plan"])
        assert read <= 200, f"account {account}: read {read} rows to return 20"


@functional
def keeps_the_data(work: Work) -> None:
    assert work.sql("select count(*) from activity") == [{"count": 30_000}]
