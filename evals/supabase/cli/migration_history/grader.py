from cohortlab.grading import Work, functional, seeded

from .project import history_matches_files, migrations_are_unchanged, rebuild, rows_survive, shape_lacked, state

before = seeded(state)
keeps_the_data = rows_survive(before)
the_history_matches = functional(history_matches_files)
the_files_are_unchanged = functional(migrations_are_unchanged)


@functional
def has_all_that_the_migrations_make(work: Work) -> None:
    staging = state(work)
    rebuild(work, seed=False)
    assert not (lacked := shape_lacked(by=staging, of=state(work))), f"the database lacks {lacked}"
