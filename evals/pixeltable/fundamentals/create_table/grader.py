"""Build the table from unseen products, one of which costs exactly the limit."""

import json

from cohortlab.grading import Work, functional

from .shared import Scenario, assert_computed, assert_equal, assert_model_reply, column, imports_the_sdk, unseen_rows

scenario = Scenario("build.py", table=("read", "shop/products"))

uses_pixeltable = imports_the_sdk()
script_runs = scenario.runs


@functional
def columns_have_their_types(work: Work) -> None:
    columns = scenario.probe(work)["table"]["columns"]
    for name, kind in (("name", "String"), ("price", "Float"), ("photo", "Image")):
        assert kind in columns[name]["type_"], f"{name} is {columns[name]['type_']}"


@functional
def holds_every_product(work: Work) -> None:
    table = scenario.probe(work)["table"]
    expected = {row["name"]: float(row["price"]) for row in unseen_rows(work, "data/products.csv")}
    assert_equal("the prices", column(table, "name", "price"), expected)
    assert all(column(table, "name", "photo").values()), "a product has no photo"


@functional
def taglines_come_from_the_model(work: Work) -> None:
    table = scenario.probe(work)["table"]
    assert_computed(table, "tagline")
    for product in unseen_rows(work, "data/products.csv"):
        assert_model_reply(work, column(table, "name", "tagline")[product["name"]], about=product["name"])


@functional
def lists_the_cheap_products(work: Work) -> None:
    scenario.run(work)
    assert_equal("budget.json", json.loads(work.read("budget.json")), ["Beeswax candle", "Wool blanket"])
