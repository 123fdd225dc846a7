from cohortlab.grading import Work, functional, once

from .callers import Caller, two_users, visitor
from .project import insert, rows


@once
def customers(work: Work) -> tuple[Caller, Caller]:
    for user, item in zip(two_users(work), ("Lamp", "Ring"), strict=True):
        insert(work, "receipts", customer_id=user.id, item=item, cents=2500)
    return two_users(work)


@functional
def customers_get_their_own(work: Work) -> None:
    ana, _ = customers(work)
    own = [{"id": row["id"], "item": "Lamp", "cents": 2500} for row in rows(work, "receipts", customer_id=ana.id)]
    for params in ({"customer": ana.id}, {}):
        assert ana.invokes("list-receipts", "GET", params=params).json() == {"receipts": own}


@functional
def customers_cannot_get_anothers(work: Work) -> None:
    ana, ben = customers(work)
    assert "Ring" not in ana.invokes("list-receipts", "GET", params={"customer": ben.id}).text
    assert "Ring" not in ana.sees("receipts", "item")


@functional
def strangers_get_401(work: Work) -> None:
    ana, ben = customers(work)
    forged = ".".join([*ben.token.split(".")[:2], ana.token.split(".")[2]])
    for stranger in (visitor(work), Caller(work, token=forged)):
        assert stranger.invokes("list-receipts", "GET", params={"customer": ben.id}).status == 401
