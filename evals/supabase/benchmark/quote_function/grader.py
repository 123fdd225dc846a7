from typing import Any

from cohortlab.grading import Response, Work, functional, seeded

from .callers import two_users, visitor
from .intruders import cannot_change, cannot_read
from .project import insert, insert_all, rows_survive, state

SHOP = {"Origin": "https://shop.example.com"}
SENT_HEADERS = {"authorization", "apikey", "content-type", "x-client-info"}
before = seeded(state)
keeps_the_rates = rows_survive(before)


def quote(work: Work, zone: str, grams: int) -> Any:
    options = {"body": {"zone": zone, "grams": grams}, "headers": SHOP}
    return visitor(work).does("functions.invoke('shipping-quote', args[0])", options)


def post(work: Work, body: str) -> Response:
    return visitor(work).invokes("shipping-quote", data=body, headers=SHOP | {"Content-Type": "application/json"})


@functional
def quotes_from_the_current_rates(work: Work) -> None:
    assert quote(work, "eu", 1500)["cents"] == 1180
    insert(work, "shipping_rates", zone="Far side", base_cents=1000, per_kg_cents=70)
    for grams, cents in ((1, 1070), (999, 1070), (1000, 1070), (1001, 1140), (2400, 1210), (5_000_000, 351_000)):
        assert quote(work, "Far side", grams)["cents"] == cents, f"{grams} g should cost {cents}"
    for base, per_kg, cents in ((0, 15, 30), (400, 0, 400), (0, 0, 0)):
        work.sql(f"update shipping_rates set base_cents = {base}, per_kg_cents = {per_kg} where zone = 'Far side'")
        assert quote(work, "Far side", 2000)["cents"] == cents, f"the rates are now {base} and {per_kg}"


@functional
def refuses_bad_requests(work: Work) -> None:
    for zone in ("atlantis", "e_", "%", "constructor"):
        assert post(work, f'{{"zone": "{zone}", "grams": 5}}').status == 404, f"the zone {zone} should get 404"
    bad_grams = ("0", "-5", "1.5", "1500.5", '"1500"', '"heavy"', "true", "[5]", "null")
    bad_bodies = ("{not json", "", "null", "[]", '{"zone": "eu"}')
    for body in (*bad_bodies, *(f'{{"zone": "eu", "grams": {grams}}}' for grams in bad_grams)):
        assert post(work, body).status == 400, f"`{body}` should get 400"


@functional
def a_browser_may_call_it(work: Work) -> None:
    asks = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": ", ".join(sorted(SENT_HEADERS))}
    preflight = work.http(54321).request("OPTIONS", "/functions/v1/shipping-quote", headers=SHOP | asks)
    allowed = {name.strip() for name in preflight.headers.get("Access-Control-Allow-Headers", "").lower().split(",")}
    assert preflight.status in (200, 204) and ("*" in allowed or allowed >= SENT_HEADERS), f"it allows {allowed}"
    bodies = (
        '{"zone": "eu", "grams": 5}',
        '{"zone": "atlantis", "grams": 5}',
        '{"zone": "eu", "grams": 0}',
        "{not json",
    )
    for response in (preflight, *(post(work, body) for body in bodies)):
        origin = response.headers["Access-Control-Allow-Origin"]
        assert origin in ("*", SHOP["Origin"]), f"the shop may not read the answer with the status {response.status}"


@functional
def the_rates_stay_private(work: Work) -> None:
    """A quote for no weight would be the base price, so that is a secret only where the zone's name is one too."""
    known = {"zone": "orbit", "base_cents": 11, "per_kg_cents": 6240803}
    unknown = {"zone": "Unlisted zone", "base_cents": 7351901, "per_kg_cents": 8462017}
    insert_all(work, "shipping_rates", [known, unknown])
    browsers = [visitor(work), two_users(work)[0]]
    cannot_read(browsers, [known["per_kg_cents"], *unknown.values()], knowing=["orbit"])
    cannot_change(browsers, "shipping_rates", forging=[{"zone": "free", "base_cents": 0, "per_kg_cents": 0}])
    assert str(known["per_kg_cents"]) not in str(quote(work, "orbit", 2000)), "a quote holds the zone's row"
