from cohortlab.grading import Work, functional, seeded

from .project import history_matches_files, insert, rows_survive, starting_migrations_are_intact, state

before = seeded(state)
keeps_the_data = rows_survive(before)
the_history_matches = functional(history_matches_files)


@functional
def the_files_are_unchanged(work: Work) -> None:
    starting_migrations_are_intact(work)
    assert len(work.run("ls supabase/migrations").stdout.split()) == 3


@functional
def the_newest_migration_has_run(work: Work) -> None:
    customer = insert(work, "customers", name="Test", phone="+1 555 0199")
    assert insert(work, "invoices", customer_id=customer["id"], cents=100)["paid"] is False
    assert work.sql("select rowsecurity from pg_tables where tablename = 'invoices'") == [{"rowsecurity": True}]
