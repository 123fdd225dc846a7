from cohortlab.grading import Work, functional

from .callers import sign_up, visitor
from .project import rebuild, rows


def assert_the_rules_hold(work: Work) -> None:
    work.sql("truncate recipes cascade")
    ana, ben = sign_up(work), sign_up(work)
    for title in ("Draft", "Soup", "Mistake"):
        ana.does("from('recipes').insert(args[0])", {"author_id": ana.id, "title": title})
    ana.does("from('recipes').update({ published: true }).eq('title', 'Soup')")
    ana.does("from('recipes').delete().eq('title', 'Mistake')")
    for stranger in (ben, visitor(work)):
        stranger.tries("from('recipes').insert(args[0])", {"author_id": ana.id, "title": "Forged"})
        stranger.tries("from('recipes').update({ title: 'Defaced' }).eq('title', 'Soup')")
        stranger.tries("from('recipes').delete().eq('title', 'Soup')")
        assert stranger.sees("recipes", "title") == ["Soup"]
    assert ana.sees("recipes", "title") == ["Draft", "Soup"]
    assert all(row["id"] for row in rows(work, "recipes"))


@functional
def is_a_running_project(work: Work) -> None:
    work.run("ls supabase/config.*").check()  # config.toml, or config.jsonc from CLI 3 on
    assert work.service("db").run("test -e state/left-running").exit_code == 0, "the stack was not left running"


the_rules_hold = functional(assert_the_rules_hold)


@functional
def teammates_get_the_same(work: Work) -> None:
    rebuild(work)
    assert_the_rules_hold(work)
