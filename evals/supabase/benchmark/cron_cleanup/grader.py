from cohortlab.grading import Work, functional

from .callers import STACK
from .project import Row, rows, run_sql


def job(work: Work) -> Row:
    (found,) = work.sql("select * from cron.job where jobname = 'purge-carts' and active and database = 'postgres'")
    return found


@functional
def runs_daily_at_half_past_three(work: Work) -> None:
    assert [field.lstrip("0") for field in job(work)["schedule"].split()] == ["30", "3", "*", "*", "*"]


@functional
def deletes_abandoned_carts_alone(work: Work) -> None:
    run_sql(work, "carts.sql")
    work.run('psql "$DB_URL" --command "$JOB"', env={**STACK, "JOB": job(work)["command"]}).check()
    assert {row["id"] for row in rows(work, "carts")} == {2, 3, 902, 903}
    assert {row["cart_id"] for row in rows(work, "cart_items")} == {2, 3, 902, 903}
