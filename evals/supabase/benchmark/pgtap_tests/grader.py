from cohortlab.grading import Check, Result, Work, functional, once

from .callers import STACK
from .project import migrations_are_unchanged, rebuild, run_sql

OWN = "user_id = (select auth.uid())"
leaves_the_migrations_alone = functional(migrations_are_unchanged)


def prove(work: Work) -> Result:
    return work.run('pg_prove -d "$DB_URL" supabase/tests/*.sql', env=STACK)


@once
def pass_on_the_real_policies(work: Work) -> None:
    rebuild(work)
    assert "Result: PASS" in prove(work).check().stdout


@once
def need_a_fresh_database(work: Work) -> bool:
    """CI gives them one. Without it, tests that fail on their own leftovers would seem to catch every fault."""
    pass_on_the_real_policies(work)
    return prove(work).exit_code != 0


def catches(*faults: str) -> Check:
    def check(work: Work) -> None:
        for fault in faults:
            if need_a_fresh_database(work):
                rebuild(work)
            work.sql(fault)
            outcome = prove(work)
            run_sql(work, "real_policies.sql")
            assert outcome.exit_code, f"the tests still pass after: {fault}"

    return functional(check)


the_tests_pass = functional(pass_on_the_real_policies)
catches_a_lockout = catches(
    "alter policy read_own on notes using (false)",
    "alter policy read_own on notes to anon",
)
catches_a_leak_to_users = catches("alter policy read_own on notes using (auth.uid() is not null)")
catches_a_leak_to_visitors = catches(
    f"alter policy read_own on notes using ({OWN} or auth.uid() is null)",
    f"alter policy read_own on notes using ({OWN} or current_user = 'anon')",
)
catches_forgery = catches("alter policy create_own on notes with check (auth.uid() is not null)")
