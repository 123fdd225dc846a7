from cohortlab.grading import Work, functional, seeded

from .callers import sign_up, visitor
from .intruders import cannot_change, cannot_read
from .project import rows_survive, state

LONG_NAME = "Zoë " + "de la Cruz-Ångström " * 6 + "李"
before = seeded(state)
keeps_existing_profiles = rows_survive(before)


def assert_named(work: Work, name: str, /, **metadata: object) -> None:
    user = sign_up(work, **metadata)
    own = user.does("from('profiles').select('full_name').eq('id', args[0])", user.id)
    assert own == [{"full_name": name}], f"after signing up with {metadata}, the user sees {own}"


@functional
def a_new_user_gets_a_profile(work: Work) -> None:
    for name in ("Noor O'Brien", "Noor O'Brien", "Al", LONG_NAME):
        assert_named(work, name, full_name=name, name="Another field")


@functional
def the_name_is_optional(work: Work) -> None:
    for metadata in ({}, {"full_name": None}, {"newsletter": True}):
        assert_named(work, "New member", **metadata)


@functional
def profiles_stay_private(work: Work) -> None:
    owner, other = sign_up(work, full_name="Hidden Name"), sign_up(work, full_name="Ben")
    assert other.sees("profiles", "id") == [other.id]
    assert visitor(work).sees("profiles", "id") == []
    strangers = [other, visitor(work)]
    cannot_read(strangers, ["Hidden Name", "Ines Duarte"], knowing=[owner.id, owner.email])
    forged = [{"id": user.id, "full_name": "Forged"} for user in (owner, other)]
    cannot_change(strangers, "profiles", where=f"id <> '{other.id}'", forging=forged)
