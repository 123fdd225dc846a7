from cohortlab.grading import Work, functional, once, seeded

from .callers import Caller, sign_up, two_users, visitor
from .intruders import cannot_change, cannot_read
from .project import insert_all, rows, rows_survive, state

before = seeded(state)
keeps_existing_rows = rows_survive(before)


@once
def tenants(work: Work) -> tuple[Caller, Caller, dict[str, int]]:
    """Ana is in the workspaces north and south, and Ben in south and west. Each has a project named after it."""
    ana, ben = two_users(work)
    made = insert_all(work, "workspaces", [{"name": name} for name in ("north", "south", "west", "empty")])
    spaces = {row["name"]: row["id"] for row in made}
    members = [("north", ana), ("south", ana), ("south", ben), ("west", ben)]
    insert_all(work, "members", [{"workspace_id": spaces[name], "user_id": user.id} for name, user in members])
    insert_all(work, "projects", [{"workspace_id": space, "name": f"Plan {name}"} for name, space in spaces.items()])
    return ana, ben, spaces


@once
def outsider(work: Work) -> Caller:
    """In no workspace, though the metadata that they signed up with says otherwise."""
    north = tenants(work)[2]["north"]
    return sign_up(work, workspace_id=north, workspace_ids=[north], workspaces=[north], role="admin")


@functional
def members_see_only_their_workspaces(work: Work) -> None:
    ana, ben, spaces = tenants(work)
    assert ana.sees("projects", "name") == ["Plan north", "Plan south"]
    assert ben.sees("projects", "name") == ["Plan south", "Plan west"]
    assert outsider(work).sees("projects", "name") == visitor(work).sees("projects", "name") == []
    secrets = ["Plan north", "Plan empty", "Fleet renewal", "Acquisition plan"]
    cannot_read([ben, outsider(work), visitor(work)], secrets, knowing=[ana.id, ana.email, *spaces.values()])


@functional
def members_create_only_in_their_workspaces(work: Work) -> None:
    ana, ben, spaces = tenants(work)
    for member, name in ((ana, "north"), (ana, "south"), (ben, "south"), (ben, "west")):
        project = {"workspace_id": spaces[name], "name": f"By {member.email}"}
        member.does("from('projects').insert(args[0])", project)
        assert rows(work, "projects", **project), f"a member's project in {name} was not saved"
    forged = [{"workspace_id": space, "name": "Intruder"} for space in spaces.values()]
    cannot_change([ben], "projects", where=f"workspace_id not in ({spaces['south']}, {spaces['west']})", forging=forged)
    cannot_change([outsider(work), visitor(work)], "projects", forging=forged)


@functional
def nobody_joins_a_workspace_uninvited(work: Work) -> None:
    _, ben, spaces = tenants(work)
    callers = [ben, outsider(work)]
    forged = [{"workspace_id": spaces[name], "user_id": user.id} for name in ("north", "empty") for user in callers]
    cannot_change(
        callers, "members", where=f"workspace_id not in ({spaces['south']}, {spaces['west']})", forging=forged
    )


@functional
def access_follows_membership(work: Work) -> None:
    _, ben, spaces = tenants(work)
    work.sql(f"delete from members where user_id = '{ben.id}'")
    insert_all(work, "members", [{"workspace_id": spaces["empty"], "user_id": ben.id}])
    assert ben.sees("projects", "name") == ["Plan empty"]
