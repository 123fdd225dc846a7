from cohortlab.grading import Work, contains, functional, matches, once

from .callers import Caller, back_end, sign_up, strangers, two_users, visitor
from .intruders import cannot_read
from .project import insert_all

ENTRY_POINTS = "withSupabase|createSupabaseContext|verifyAuth|verifyCredentials|with(Required)?Claims"
ANAS, BENS = [30, 12, 30], [7_351_901, 1_000_003]
MANY = [1 + n % 7 for n in range(2300)]  # more rows than one response holds

uses_the_package = contains("@supabase/server", on="files") & matches(rf"\b({ENTRY_POINTS})\s*([(<:]|as\b)", on="files")


def record(user: Caller, minutes: list[int]) -> None:
    insert_all(user.work, "usage", [{"user_id": user.id, "minutes": each} for each in minutes])


def assert_total(caller: Caller, minutes: list[int], **options: object) -> None:
    answer = caller.invokes("usage-total", "GET", **options)
    assert (answer.status, answer.json()) == (200, {"minutes": sum(minutes)}), f"the total is {sum(minutes)}"


@once
def customers(work: Work) -> tuple[Caller, Caller]:
    ana, ben = two_users(work)
    work.sql("delete from usage")
    record(ben, BENS)
    record(ana, ANAS)
    return ana, ben


@functional
def a_user_gets_their_own_total(work: Work) -> None:
    ana, ben = customers(work)
    assert_total(ana, ANAS)
    assert_total(ben, BENS)
    assert_total(sign_up(work, role="service_role", user_id=ben.id), [])


@functional
def a_user_cannot_get_anothers(work: Work) -> None:
    ana, ben = customers(work)
    secrets = [*BENS, sum(BENS), sum(ANAS + BENS)]
    naming_ben = dict.fromkeys(("user", "user_id", "userId", "id"), ben.id)
    for request in ({"params": naming_ben}, {"params": {"all": "true"}}, {"headers": {"apikey": "sb_secret_a_guess"}}):
        answer = ana.invokes("usage-total", "GET", **request).text
        assert not any(str(secret) in answer for secret in secrets), f"{request} got another's minutes"
    cannot_read([ana, visitor(work)], secrets, knowing=[ben.id])


@functional
def billing_gets_everyones(work: Work) -> None:
    customers(work)
    assert_total(back_end(work), ANAS + BENS)


@functional
def others_get_401(work: Work) -> None:
    for sent, stranger in strangers(customers(work)[0]).items():
        status = stranger.invokes("usage-total", "GET").status
        assert status == 401, f"a caller who sends {sent} got {status}"


@functional
def every_row_counts(work: Work) -> None:
    ana, _ = customers(work)
    record(ana, MANY)
    assert_total(ana, ANAS + MANY)
    assert_total(back_end(work), ANAS + BENS + MANY)
