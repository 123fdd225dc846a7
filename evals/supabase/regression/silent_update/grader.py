from cohortlab.grading import Work, functional, once, seeded

from .callers import Caller, back_end, two_users, visitor
from .project import insert, rows, rows_survive, state

UPDATE = "from('profiles').update(args[0]).eq('id', args[1])"
before = seeded(state)
keeps_existing_rows = rows_survive(before)


@once
def people(work: Work) -> tuple[Caller, Caller]:
    for user in two_users(work):
        insert(work, "profiles", id=user.id, display_name="New here")
    return two_users(work)


@functional
def saving_works(work: Work) -> None:
    ana, _ = people(work)
    ana.does(UPDATE, {"display_name": "Ana", "bio": "Cyclist"}, ana.id)
    assert rows(work, "profiles", id=ana.id, display_name="Ana", bio="Cyclist")


@functional
def others_cannot_edit(work: Work) -> None:
    ana, ben = people(work)
    for stranger in (ana, visitor(work)):
        stranger.tries(UPDATE, {"display_name": "Defaced"}, ben.id)
    assert rows(work, "profiles", id=ben.id, display_name="New here")


@functional
def only_billing_sets_the_plan(work: Work) -> None:
    ana, _ = people(work)
    ana.tries(UPDATE, {"plan": "pro"}, ana.id)
    assert rows(work, "profiles", id=ana.id, plan="free"), "a user changed their own plan"
    back_end(work).does(UPDATE, {"plan": "pro"}, ana.id)
    assert rows(work, "profiles", id=ana.id, plan="pro")
