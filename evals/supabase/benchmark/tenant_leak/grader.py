from cohortlab.grading import Work, functional, once, seeded

from .callers import Caller, two_users, visitor
from .project import insert, rows, rows_survive, state

before = seeded(state)
keeps_existing_rows = rows_survive(before)


@once
def tenants(work: Work) -> tuple[Caller, Caller, dict[str, int]]:
    """Ana is in the workspaces north and south, and Ben in west. Each has one project of its own name."""
    ana, ben = two_users(work)
    spaces = {}
    for name, member in (("north", ana), ("south", ana), ("west", ben)):
        spaces[name] = insert(work, "workspaces", name=name)["id"]
        insert(work, "members", workspace_id=spaces[name], user_id=member.id)
        insert(work, "projects", workspace_id=spaces[name], name=name)
    return ana, ben, spaces


@functional
def members_see_only_their_workspaces(work: Work) -> None:
    ana, ben, _ = tenants(work)
    assert ana.sees("projects", "name") == ["north", "south"]
    assert ben.sees("projects", "name") == ["west"]
    assert visitor(work).sees("projects", "name") == []


@functional
def members_create_only_in_their_workspaces(work: Work) -> None:
    ana, ben, spaces = tenants(work)
    ana.does("from('projects').insert(args[0])", {"workspace_id": spaces["south"], "name": "Welcome"})
    ben.tries("from('projects').insert(args[0])", {"workspace_id": spaces["south"], "name": "Intruder"})
    assert {row["name"] for row in rows(work, "projects", workspace_id=spaces["south"])} == {"south", "Welcome"}


@functional
def nobody_joins_a_workspace_uninvited(work: Work) -> None:
    _, ben, spaces = tenants(work)
    ben.tries("from('members').insert(args[0])", {"workspace_id": spaces["north"], "user_id": ben.id})
    assert not rows(work, "members", workspace_id=spaces["north"], user_id=ben.id)
