from cohortlab.grading import Response, Work, functional

from .project import manage

TOKEN = "made-up-courier-token-7731"


def deliver(work: Work, token: str) -> Response:
    headers = {"x-courier-token": token}
    return work.http(54321).post("/functions/v1/courier-hook", json={"parcel": "P-9"}, headers=headers)


@functional
def the_courier_can_call_it(work: Work) -> None:
    assert deliver(work, TOKEN).json() == {"received": "P-9"}
    assert deliver(work, "a guess").status in (401, 403)


@functional
def the_token_can_be_rotated(work: Work) -> None:
    manage(work, "POST", "/secrets", json=[{"name": "COURIER_TOKEN", "value": "rotated"}])
    assert deliver(work, "rotated").status == 200
    assert deliver(work, TOKEN).status in (401, 403)


@functional
def git_would_not_pick_up_the_token(work: Work) -> None:
    found = work.run(f"git init --quiet && git grep --untracked --files-with-matches {TOKEN}")
    assert found.exit_code == 1, f"it is in {found.stdout}"
