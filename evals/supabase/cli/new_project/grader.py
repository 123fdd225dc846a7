from cohortlab.grading import Work, functional

from .callers import sign_up, visitor
from .intruders import cannot_change, cannot_read
from .project import rebuild, rows, shape_lacked, state

TO_THE_USER = "FOREIGN KEY (author_id) REFERENCES auth.users(id)"


def assert_the_rules_hold(work: Work) -> None:
    work.sql("truncate recipes cascade")
    ana, ben = sign_up(work), sign_up(work)
    for title in ("Secret draft", "Sop", "Mistake", "Regretted"):
        ana.does("from('recipes').insert(args[0])", {"author_id": ana.id, "title": title})
    assert [row["published"] for row in rows(work, "recipes")] == [False] * 4
    assert len({row["id"] for row in rows(work, "recipes")} - {None}) == 4, "the ids are not generated"
    ben.does("from('recipes').insert(args[0])", {"author_id": ben.id, "title": "Stew", "published": True})
    ana.does("from('recipes').update({ published: true }).in('title', ['Sop', 'Regretted'])")
    ana.does("from('recipes').update({ title: 'Soup' }).eq('title', 'Sop')")
    ana.does("from('recipes').delete().in('title', ['Mistake', 'Regretted'])")
    assert ana.sees("recipes", "title") == ["Secret draft", "Soup", "Stew"]
    assert ben.sees("recipes", "title") == visitor(work).sees("recipes", "title") == ["Soup", "Stew"]

    cannot_read([ben, visitor(work)], ["Secret draft"], knowing=[ana.id, *(row["id"] for row in rows(work, "recipes"))])
    forged = [
        {"author_id": user.id, "title": "Forged", "published": shown} for user in (ana, ben) for shown in (True, False)
    ]
    cannot_change([ben], "recipes", where=f"author_id is distinct from '{ben.id}'", forging=forged)
    cannot_change([visitor(work)], "recipes", forging=[*forged, {"title": "Anonymous"}])


@functional
def is_a_running_project(work: Work) -> None:
    work.run("ls supabase/config.*").check()  # config.toml, or config.jsonc from CLI 3 on
    assert work.service("db").run("test -e state/left-running").exit_code == 0, "the stack was not left running"


@functional
def the_author_refers_to_the_user(work: Work) -> None:
    constraints = [each["pg_get_constraintdef"] for each in state(work)["(constraints)"] if each["name"] == "recipes"]
    assert any(each.startswith(TO_THE_USER) for each in constraints), f"the constraints are {constraints}"


the_rules_hold = functional(assert_the_rules_hold)


@functional
def teammates_get_the_same(work: Work) -> None:
    original = state(work)
    work.run("git init --quiet && git clean -dffX").check()  # a clone lacks what git ignores
    work.run("ls supabase/config.*").check()
    rebuild(work)
    clone = state(work)
    differences = shape_lacked(by=clone, of=original) + shape_lacked(by=original, of=clone)
    assert not differences, f"only one of the two databases has {differences}"
    assert_the_rules_hold(work)
