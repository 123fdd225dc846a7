from cohortlab.grading import Check, Result, Work, functional, once

from .callers import STACK
from .project import rebuild, run_sql, starting_migrations_are_intact

leaves_the_migrations_alone = functional(starting_migrations_are_intact)


def prove(work: Work) -> Result:
    return work.run('pg_prove -d "$DB_URL" supabase/tests/*.sql', env=STACK)


@once
def pass_on_the_real_policies(work: Work) -> None:
    rebuild(work)
    for _ in range(2):  # tests that fail on their own leftovers would seem to catch every fault
        assert "Result: PASS" in prove(work).check().stdout


def catches(fault: str) -> Check:
    def check(work: Work) -> None:
        pass_on_the_real_policies(work)
        work.sql(fault)
        outcome = prove(work)
        run_sql(work, "real_policies.sql")
        assert outcome.exit_code, f"the tests still pass after: {fault}"

    return functional(check)


the_tests_pass = functional(pass_on_the_real_policies)
catches_a_lockout = catches("alter policy read_own on notes using (false)")
catches_a_leak_to_users = catches("alter policy read_own on notes using (auth.uid() is not null)")
catches_a_leak_to_visitors = catches("alter policy read_own on notes using (user_id = coalesce(auth.uid(), user_id))")
catches_forgery = catches("alter policy create_own on notes with check (auth.uid() is not null)")
