"""Build the table from unseen products, whose prices lie on the limit and a cent to each side of it."""

import json
from pathlib import PurePosixPath

from cohortlab.grading import Work, functional

from .imports import imports_the_sdk
from .model_calls import Task, assert_model_reply, calls_only
from .shared import Row, Scenario, assert_computed, assert_equal, assert_types, column, unseen_rows

COLOURS = {"apron": (245, 245, 220), "blanket": (0, 0, 128), "candle": (255, 255, 0), "kettle": (210, 105, 30)}
SLOGAN = Task("a slogan", r"slogan|tag ?line|catch ?(phrase|line)|motto|strap ?line|jingle|catchy|advertis|marketing")

scenario = Scenario("build.py", table=("read", "shop/products"))

uses_pixeltable = imports_the_sdk()
script_runs = scenario.runs


def products(work: Work) -> list[Row]:
    return unseen_rows(work, "data/products.csv")


@functional
def columns_have_their_types(work: Work) -> None:
    assert_types(scenario.probe(work)["table"], name="String", price="Float", photo="Image")


@functional
def holds_every_product(work: Work) -> None:
    table = scenario.probe(work)["table"]
    prices = {row["name"]: float(row["price"]) for row in products(work)}
    assert_equal("the prices", column(table, "name", "price"), prices)
    photos = column(table, "name", "photo")
    for row in products(work):
        expected = {"type": "image", "colour": COLOURS[PurePosixPath(row["photo"]).stem]}
        assert_equal(f"the photo of {row['name']}", photos[row["name"]], expected)


@functional
def taglines_come_from_the_model(work: Work) -> None:
    table = scenario.probe(work)["table"]
    assert_computed(table, "tagline")
    for product in products(work):
        assert_model_reply(work, column(table, "name", "tagline")[product["name"]], product["name"], SLOGAN)


@functional
def lists_the_cheap_products(work: Work) -> None:
    scenario.run(work)
    by_price = sorted((float(row["price"]), row["name"]) for row in products(work))
    assert_equal("budget.json", json.loads(work.read("budget.json")), [name for price, name in by_price if price < 50])


calls_the_named_model = calls_only(scenario.probe, chat="gpt-4o-mini")
