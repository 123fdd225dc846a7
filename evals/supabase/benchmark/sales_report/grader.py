import json

from cohortlab.grading import Work, functional, seeded

from .project import run_sql, schema_is_unchanged, state
from .relay import called_through_supabase_js, relayed

before = seeded(state)
leaves_the_schema_alone = schema_is_unchanged(before)


def assert_the_report_is_right(work: Work) -> None:
    wanted = {row["region"]: row["cents"] for row in run_sql(work, "totals.sql")}
    printed = json.loads(work.run("node report.mjs", env=relayed(work, "SECRET_KEY")).check().stdout)
    assert printed == wanted, f"it should print {wanted}"


@functional
def totals_every_paid_order(work: Work) -> None:
    run_sql(work, "more_orders.sql")
    assert_the_report_is_right(work)


@functional
def leaves_out_regions_with_no_revenue(work: Work) -> None:
    work.sql("update orders set status = 'refunded'")
    assert_the_report_is_right(work)


uses_supabase_js = functional(called_through_supabase_js)
