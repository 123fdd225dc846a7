"""Deploy the app as the prompt says, then insert, query, delete and query again over HTTP."""

from cohortlab.grading import Work, functional

from .deployment import Deployment, pxt_json
from .imports import imports_the_sdk
from .shared import Row, assert_equal

FIELDS = ("sku", "name", "category", "price", "description")
KETTLE = {"sku": "K-310", "name": "Kettle", "category": "galley", "price": 104.5, "description": "Holds 1.7 litres"}
WHISK = {"sku": "W-022", "name": "Whisk", "category": "galley", "price": 8.25, "description": "Stainless steel"}
SIEVE = {"sku": "S-54", "name": "Sieve", "category": "galley", "price": 19.99, "description": "Fine mesh"}
# Its sku, name and category are all like the sieve's.
RIDDLE = {"sku": "S-540", "name": "Sieve", "category": "galley & garden", "price": 12, "description": "Ash rim"}
STAPLER = {"sku": "007", "name": "Stapler", "category": "bureau", "price": 6.5}
NAILS = [  # more than a first page would hold, in no order of price
    {"sku": f"N-{size}", "name": "Nail", "category": "fixings", "price": size * 7 % 26 / 4, "description": f"{size} mm"}
    for size in range(26)
]
STOCK = [KETTLE, WHISK, RIDDLE, SIEVE, *NAILS]

service = Deployment("shop")

uses_pixeltable = imports_the_sdk()
schema_applies = service.applies
service_starts = service.starts


def listed(work: Work, category: str) -> list[Row]:
    rows = service.rows(work, "/products", category=category)
    return [{field: row.get(field) for field in FIELDS} for row in rows]


def stored(work: Work) -> list[Row]:
    return sorted(pxt_json(work, f"rows shop/products --cols {','.join(FIELDS)} -n 1000"), key=lambda row: row["sku"])


@functional
def inserts_into_the_table(work: Work) -> None:
    for product in STOCK:
        service.post(work, "/products", product)
    rows = stored(work)
    assert_equal("what shop/products lacks", [product for product in STOCK if product not in rows], [])


@functional
def lists_a_category_cheapest_first(work: Work) -> None:
    nails = sorted(NAILS, key=lambda nail: nail["price"])
    expected = {"galley": [WHISK, SIEVE, KETTLE], "galley & garden": [RIDDLE], "fixings": nails, "gall%": []}
    for category, products in expected.items():
        assert_equal(f"the category {category!r}", listed(work, category), products)


@functional
def deletes_one_product(work: Work) -> None:
    before = stored(work)
    service.attempt(work, "/products/delete", {"sku": "no such sku"})
    service.post(work, "/products/delete", {"sku": SIEVE["sku"]})
    assert_equal("shop/products", stored(work), [row for row in before if row["sku"] != SIEVE["sku"]])
    assert_equal("the galley", listed(work, "galley"), [WHISK, KETTLE])


@functional
def description_is_optional(work: Work) -> None:
    service.post(work, "/products", STAPLER)
    found = [{**row, "description": row["description"] or None} for row in listed(work, "bureau")]
    assert_equal("the bureau", found, [{**STAPLER, "description": None}])


@functional
def sku_is_unique(work: Work) -> None:
    """The second product with a sku may be refused, or may replace the first."""
    service.attempt(work, "/products", {**KETTLE, "name": "Urn", "category": "hall", "price": 230})
    assert_equal("the products with the kettle's sku", sum(row["sku"] == KETTLE["sku"] for row in stored(work)), 1)
