from cohortlab.grading import Work, functional

from .callers import two_users, visitor
from .project import insert

ORIGIN = "https://shop.example.com"
SENT_HEADERS = {"authorization", "apikey", "content-type", "x-client-info"}


@functional
def quotes_from_the_current_rates(work: Work) -> None:
    insert(work, "shipping_rates", zone="moon", base_cents=1000, per_kg_cents=70)
    for grams, cents in ((1, 1070), (2000, 1140), (2001, 1210)):
        body = {"zone": "moon", "grams": grams}
        assert visitor(work).does("functions.invoke('shipping-quote', { body: args[0] })", body)["cents"] == cents


@functional
def refuses_bad_requests(work: Work) -> None:
    shop = visitor(work)
    assert shop.invokes("shipping-quote", json={"zone": "atlantis", "grams": 5}).status == 404
    assert shop.invokes("shipping-quote", data="{not json").status == 400
    for grams in (0, -5, 1.5, "heavy", None):
        assert shop.invokes("shipping-quote", json={"zone": "eu", "grams": grams}).status == 400


@functional
def a_browser_may_call_it(work: Work) -> None:
    api, path = work.http(54321), "/functions/v1/shipping-quote"
    asks = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": ", ".join(sorted(SENT_HEADERS))}
    preflight = api.request("OPTIONS", path, headers={"Origin": ORIGIN, **asks})
    allowed = {name.strip() for name in preflight.headers.get("Access-Control-Allow-Headers", "").lower().split(",")}
    assert preflight.status in (200, 204) and ("*" in allowed or allowed >= SENT_HEADERS), f"it allows {allowed}"
    quote = api.post(path, json={"zone": "eu", "grams": 5}, headers={"Origin": ORIGIN, "apikey": visitor(work).key})
    for response in (preflight, quote):
        assert response.headers["Access-Control-Allow-Origin"] in ("*", ORIGIN)


@functional
def the_rates_stay_private(work: Work) -> None:
    assert visitor(work).sees("shipping_rates", "zone") == two_users(work)[0].sees("shipping_rates", "zone") == []
