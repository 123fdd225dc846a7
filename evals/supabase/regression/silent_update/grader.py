from cohortlab.grading import Work, functional, once, seeded

from .callers import Caller, back_end, sign_up, two_users, visitor
from .intruders import cannot_change
from .project import rows, rows_survive, state

UPDATE = "from('profiles').update(args[0]).eq('id', args[1])"
before = seeded(state)
keeps_existing_rows = rows_survive(before)


@once
def people(work: Work) -> tuple[Caller, Caller]:
    """Ana is on the free plan, and Ben pays."""
    ana, ben = two_users(work)
    profiles = [
        {"id": user.id, "display_name": "New here", "plan": plan} for user, plan in ((ana, "free"), (ben, "pro"))
    ]
    back_end(work).does("from('profiles').upsert(args[0])", profiles)
    return ana, ben


@functional
def saving_works(work: Work) -> None:
    for user, plan in zip(people(work), ("free", "pro"), strict=True):
        for edit in ({"display_name": "Cy", "bio": "Cyclist"}, {"display_name": "Cyd", "bio": None}):
            user.does(UPDATE, edit, user.id)
            assert rows(work, "profiles", id=user.id, plan=plan, **edit), f"{edit} was not saved on the {plan} plan"


@functional
def others_cannot_edit(work: Work) -> None:
    (ana, ben), newcomer = people(work), sign_up(work)
    forged = [{"id": user.id, "display_name": "Defaced", "bio": "Defaced"} for user in (ben, newcomer)]
    cannot_change([ana], "profiles", where=f"id <> '{ana.id}'", forging=forged)
    cannot_change([visitor(work)], "profiles", forging=forged)


@functional
def only_billing_sets_the_plan(work: Work) -> None:
    """A user who has no profile yet may make one, on the free plan."""
    (ana, ben), newcomer = people(work), sign_up(work, role="service_role", plan="pro")
    callers = [ana, ben, newcomer]
    forged = [{"id": user.id, "display_name": "Same", "plan": plan} for user in callers for plan in ("pro", "free")]
    guarded = f"id <> '{newcomer.id}' or plan <> 'free'"
    cannot_change(callers, "profiles", columns="id, plan", where=guarded, forging=forged)
    for plan in ("pro", "free"):
        back_end(work).does(UPDATE, {"plan": plan}, ana.id)
        assert rows(work, "profiles", id=ana.id, plan=plan), "the billing server cannot set the plan"
