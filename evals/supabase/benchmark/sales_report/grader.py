import json

from cohortlab.grading import Work, contains, functional

from .callers import STACK
from .project import run_sql

uses_supabase_js = contains("@supabase/supabase-js")


@functional
def totals_every_paid_order(work: Work) -> None:
    wanted = {row["region"]: row["cents"] for row in run_sql(work, "more_orders.sql")}
    env = {"SUPABASE_URL": STACK["API_URL"], "SUPABASE_SECRET_KEY": STACK["SECRET_KEY"]}
    assert json.loads(work.run("node report.mjs", env=env).check().stdout) == wanted
