"""Deploy the app as the prompt says, then insert, query, delete and query again over HTTP."""

from typing import Any

from cohortlab.grading import Work, contains, functional

from .shared import Deployment, pxt_json

Product = dict[str, Any]

FIELDS = ("sku", "name", "category", "price", "description")
KETTLE = {"sku": "K-310", "name": "Kettle", "category": "galley", "price": 104.5, "description": "Holds 1.7 litres"}
WHISK = {"sku": "W-022", "name": "Whisk", "category": "galley", "price": 8.25, "description": "Stainless steel"}
SIEVE = {"sku": "S-540", "name": "Sieve", "category": "galley", "price": 19.75, "description": "Fine mesh"}
RAKE = {"sku": "R-118", "name": "Rake", "category": "orchard", "price": 12.5, "description": "Ash handle"}
STAPLER = {"sku": "S-007", "name": "Stapler", "category": "bureau", "price": 6.5}

service = Deployment("shop")

declares_a_model = contains("model_base", on="files")
schema_applies = service.applies
service_starts = service.starts


def listed(work: Work, category: str) -> list[Product]:
    rows = service.rows(work, "/products", category=category)
    return [{field: row.get(field) for field in FIELDS} for row in rows]


@functional
def inserts_into_the_table(work: Work) -> None:
    products = [KETTLE, WHISK, RAKE, SIEVE]
    for product in products:
        service.post(work, "/products", product)
    stored = {row["sku"] for row in pxt_json(work, "rows shop/products --cols sku -n 1000")}
    assert stored >= {product["sku"] for product in products}, f"shop/products holds {sorted(stored)}"


@functional
def lists_a_category_cheapest_first(work: Work) -> None:
    rows = listed(work, "galley")
    assert rows == [WHISK, SIEVE, KETTLE], f"galley lists {rows}"


@functional
def deletes_one_product(work: Work) -> None:
    service.post(work, "/products/delete", {"sku": SIEVE["sku"]})
    left = sorted(row["name"] for category in ("galley", "orchard") for row in listed(work, category))
    assert left == ["Kettle", "Rake", "Whisk"], f"deleting the sieve left {left}"


@functional
def description_is_optional(work: Work) -> None:
    service.post(work, "/products", STAPLER)
    skus = [row["sku"] for row in listed(work, "bureau")]
    assert skus == [STAPLER["sku"]], f"bureau lists {skus}"
