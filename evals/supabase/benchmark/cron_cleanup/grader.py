import re

from cohortlab.grading import Work, functional

from .callers import STACK
from .project import Row, rows, run_sql

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
NUMBERS = {name: str(number) for number, name in (*enumerate(MONTHS, 1), *enumerate(DAYS))}


def job(work: Work) -> Row:
    found = work.sql("select * from cron.job where jobname = 'purge-carts' and active and database = 'postgres'")
    assert len(found) == 1, f"{len(found)} active jobs are named purge-carts"
    return found[0]


def matched(field: str, lowest: int, highest: int) -> set[int]:
    """The values that one field of a schedule stands for."""
    values: set[int] = set()
    for part in re.sub("[a-z]+", lambda name: NUMBERS[name[0]], field.lower()).split(","):
        span, _, step = part.replace("*", f"{lowest}-{highest}").partition("/")
        first, _, last = span.partition("-")
        values.update(range(int(first), int(last or first) + 1, int(step or 1)))
    return values


@functional
def runs_daily_at_half_past_three(work: Work) -> None:
    schedule = job(work)["schedule"]
    minute, hour, day, month, weekday = schedule.split()
    assert (matched(minute, 0, 59), matched(hour, 0, 23)) == ({30}, {3}), f"`{schedule}` is not 03:30"
    days = len(matched(day, 1, 31)), len(matched(month, 1, 12)), len({each % 7 for each in matched(weekday, 0, 7)})
    assert days == (31, 12, 7), f"`{schedule}` is not every day"


@functional
def deletes_abandoned_carts_alone(work: Work) -> None:
    run_sql(work, "carts.sql")
    staying = {2, 3, 901, 902, 903, 904}
    carts = work.sql("select to_jsonb(carts) as row from carts where id between 2 and 999 order by id")
    assert {each["row"]["id"] for each in carts} == staying, "the carts that were there have changed"
    work.run('psql "$DB_URL" --command "$JOB"', env={**STACK, "JOB": job(work)["command"]}).check()
    left = work.sql("select to_jsonb(carts) as row from carts order by id limit 10")
    assert left == carts, f"carts {sorted(staying)} should be left as they were, and the first that are left are {left}"
    items = {(row["cart_id"], row["sku"]) for row in rows(work, "cart_items")}
    assert items == {(2, "KETTLE"), (3, "TRAY"), (901, "MUG"), (901, "TRAY"), (902, "MUG"), (902, "TRAY")}
