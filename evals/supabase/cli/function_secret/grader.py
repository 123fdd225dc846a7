from cohortlab.grading import Response, Work, functional

from .project import manage

TOKEN = "made-up-courier-token-7731"


def deliver(work: Work, token: str | None, parcel: str = "P-9") -> Response:
    headers = {} if token is None else {"x-courier-token": token}
    return work.http(54321).post("/functions/v1/courier-hook", json={"parcel": parcel}, headers=headers)


@functional
def the_courier_can_call_it(work: Work) -> None:
    for parcel in ("P-9", "Q-417"):
        answer = deliver(work, TOKEN, parcel)
        assert (answer.status, answer.json()) == (200, {"received": parcel})


@functional
def nobody_else_can(work: Work) -> None:
    for token in (None, "", "a guess", "undefined", TOKEN[:-1], f"{TOKEN}0", TOKEN.upper()):
        assert deliver(work, token).status in (401, 403), f"the token {token!r} was not refused"


@functional
def the_token_can_be_rotated(work: Work) -> None:
    manage(work, "POST", "/secrets", json=[{"name": "COURIER_TOKEN", "value": "rotated"}])
    assert deliver(work, "rotated").status == 200
    assert deliver(work, TOKEN).status in (401, 403), "the old token still works"


@functional
def the_token_is_in_the_secret_alone(work: Work) -> None:
    manage(work, "DELETE", "/secrets", json=["COURIER_TOKEN"])
    for token in (TOKEN, None, ""):
        assert deliver(work, token).status >= 400, f"without the secret, the token {token!r} works"


@functional
def git_would_not_pick_up_the_token(work: Work) -> None:
    work.run("git init --quiet && git add --all").check()
    found = work.run(f"git grep --cached --files-with-matches {TOKEN}")
    assert found.exit_code == 1, f"it is in {found.stdout}"
