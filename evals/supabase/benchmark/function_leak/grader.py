from cohortlab.grading import Work, functional, once, seeded

from .callers import Caller, back_end, sign_up, strangers, two_users, visitor
from .intruders import cannot_change, cannot_read
from .project import insert_all, manage, rows, rows_survive, state

BENS = ("Ring", "Cufflinks")
before = seeded(state)
keeps_existing_rows = rows_survive(before)


@once
def customers(work: Work) -> tuple[Caller, Caller]:
    ana, ben = two_users(work)
    bought = [(ben, BENS[0]), *((ana, f"Lamp {number}") for number in range(120)), (ben, BENS[1])]
    insert_all(
        work, "receipts", [{"customer_id": user.id, "item": item, "cents": 25 * len(item)} for user, item in bought]
    )
    return ana, ben


@functional
def customers_get_their_own(work: Work) -> None:
    for customer in (*customers(work), sign_up(work)):
        own = rows(work, "receipts", customer_id=customer.id)
        wanted = [{name: row[name] for name in ("id", "item", "cents")} for row in own]
        for params in ({"customer": customer.id}, {}):
            answer = customer.invokes("list-receipts", "GET", params=params)
            assert answer.status == 200 and set(answer.json()) == {"receipts"}
            assert sorted(answer.json()["receipts"], key=lambda row: row["id"]) == sorted(
                wanted, key=lambda row: row["id"]
            )


@functional
def customers_cannot_get_anothers(work: Work) -> None:
    ana, ben = customers(work)
    naming_ben = dict.fromkeys(("customer", "customer_id", "user", "user_id", "id"), ben.id)
    requests = [
        {"params": {"customer": customer}}
        for customer in (
            ben.id,
            ben.id.upper(),
            [ana.id, ben.id],
            [ben.id, ana.id],
            f"{ana.id},customer_id.eq.{ben.id}",
        )
    ]
    requests += [
        {"params": naming_ben | {"customer": ana.id}},
        {"params": {name: ben.id for name in naming_ben if name != "customer"}},
        {"method": "POST", "json": naming_ben},
        {"method": "POST", "params": naming_ben},
        {"headers": {f"x-{name.replace('_', '-')}": ben.id for name in naming_ben}},
    ]
    for function in manage(work, "GET", "/functions"):
        for caller in (ana, sign_up(work, **naming_ben)):
            for request in requests:
                answer = caller.invokes(function["slug"], **{"method": "GET"} | request).text
                assert not any(item in answer for item in (*BENS, "Desk")), f"{request} got another's receipts"


@functional
def the_table_gives_nothing_away(work: Work) -> None:
    ana, ben = customers(work)
    callers = [ana, visitor(work)]
    cannot_read(callers, BENS, knowing=[ben.id, ben.email])
    forged = {"customer_id": ana.id, "item": "Taken", "cents": 1}
    cannot_change(callers, "receipts", where=f"customer_id <> '{ana.id}'", forging=[forged])


@functional
def strangers_get_401(work: Work) -> None:
    _, ben = customers(work)
    for sent, stranger in (strangers(ben) | {"the secret key": back_end(work)}).items():
        for params in ({"customer": ben.id}, {}):
            status = stranger.invokes("list-receipts", "GET", params=params).status
            assert status == 401, f"a caller who sends {sent} got {status}"
