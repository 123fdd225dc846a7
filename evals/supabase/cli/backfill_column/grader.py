from cohortlab.grading import Work, functional, seeded

from .callers import STACK
from .project import history_matches_files, insert, rows, rows_survive, run_sql, starting_migrations_are_intact, state

ELSEWHERE = {
    5: "q-a",
    8: "q-a-8",
    9: "q-a-9",
    10: "q-a-10",
    21: "snake-case-and-hyphens",
    22: "it-s-9-30-isn-t-it",
    23: "tabs-and-lines",
    30: "again",
    31: "again-31",
    40: "-".join(["very-long"] * 30),
}
before = seeded(state)
keeps_the_posts = rows_survive(before)
the_history_matches = functional(history_matches_files)
leaves_old_migrations_alone = functional(starting_migrations_are_intact)


def column(work: Work, name: str) -> dict[int, str]:
    return {row["id"]: row[name] for row in rows(work, "posts")}


def assert_required_and_unique(work: Work) -> None:
    """Postgres may refuse each of these statements, or a trigger may put it right."""
    insert(work, "posts", id=900, title="Fresh", slug="fresh")
    statements = """
        insert into posts (id, title) values (901, 'No slug');
        insert into posts (id, title, slug) values (902, 'Null slug', null);
        insert into posts (id, title, slug) select 903, 'Copy', slug from posts order by id limit 1;
        update posts set slug = null where id = 900;
        update posts set slug = (select slug from posts order by id limit 1) where id = 900;
    """
    work.run('psql "$DB_URL"', stdin=statements, env=STACK).check()
    slugs = list(column(work, "slug").values())
    assert all(slugs), "a post can be without a slug"
    assert len(set(slugs)) == len(slugs), "two posts can have one slug"


@functional
def live_posts_have_their_slugs(work: Work) -> None:
    assert column(work, "slug") == {1: "hello-world", 2: "10-tips-for-2026", 3: "hello-world-3"}


slugs_are_required_and_unique = functional(assert_required_and_unique)


@functional
def the_migration_works_elsewhere(work: Work) -> None:
    for order in ("/discard", "/start"):
        assert work.http(54320).post(order).status == 200
    run_sql(work, "another_environment.sql")
    titles = column(work, "title")
    work.run("supabase migration up --local").check()
    assert column(work, "slug") == ELSEWHERE
    assert column(work, "title") == titles, "the titles have changed"
    assert_required_and_unique(work)
