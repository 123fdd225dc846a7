from cohortlab.grading import Work, functional

from .callers import sign_up, visitor


@functional
def a_new_user_gets_a_profile(work: Work) -> None:
    assert "Noor O'Brien" in sign_up(work, full_name="Noor O'Brien").sees("profiles", "full_name")


@functional
def the_name_is_optional(work: Work) -> None:
    assert "New member" in sign_up(work).sees("profiles", "full_name")


@functional
def profiles_stay_private(work: Work) -> None:
    user = sign_up(work, full_name="Ben")
    assert set(user.sees("profiles", "id")) <= {user.id}
    assert visitor(work).sees("profiles", "id") == []
