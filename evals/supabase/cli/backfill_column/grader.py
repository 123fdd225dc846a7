from cohortlab.grading import Work, functional, seeded

from .callers import STACK
from .project import history_matches_files, insert, rows, rows_survive, run_sql, starting_migrations_are_intact, state

before = seeded(state)
keeps_the_posts = rows_survive(before)
the_history_matches = functional(history_matches_files)
leaves_old_migrations_alone = functional(starting_migrations_are_intact)


def slugs(work: Work) -> dict[int, str]:
    return {row["id"]: row["slug"] for row in rows(work, "posts")}


@functional
def live_posts_have_their_slugs(work: Work) -> None:
    assert slugs(work) == {1: "hello-world", 2: "10-tips-for-2026", 3: "hello-world-3"}


@functional
def slugs_are_required_and_unique(work: Work) -> None:
    insert(work, "posts", id=900, title="Fresh", slug="fresh")
    for slug in ("null", "'hello-world'"):
        update = f"update posts set slug = {slug} where id = 900"
        work.run('psql "$DB_URL" --command "$SQL"', env={**STACK, "SQL": update})
        assert slugs(work)[900] not in (None, "hello-world")


@functional
def the_migration_works_elsewhere(work: Work) -> None:
    run_sql(work, "another_environment.sql")
    work.run("supabase migration up --local").check()
    assert slugs(work) == {5: "q-a", 8: "q-a-8", 9: "q-a-9"}
