"""No query shares a word with its best question. Other questions, and the answers to them, do share words with it."""

from cohortlab.grading import Work, functional

from .imports import imports_the_sdk
from .model_calls import calls_only
from .shared import Scenario, assert_equal, assert_mirrors, embedded, unseen_rows

PET, FOOD = "Can I bring my puppy along?", "Can I get plant-based food?"
ABOUT_PETS = ["Are dogs allowed on board?", "Is there a vet near the harbour?", "Can I bring my own guitar?"]
ABOUT_FOOD = ["Do you offer vegan meals?", "Is breakfast served?"]
NEW_ENTRY = {"question": "May passengers take young puppies with them?", "answer": "In a basket."}

scenario = Scenario(
    "build.py",
    table=("read", "faq"),
    pets=("call", "lookup.search", PET),
    food=("call", "lookup.search", FOOD),
    insert=("insert", "faq", NEW_ENTRY),
    pets_later=("call", "lookup.search", PET),
)

uses_pixeltable = imports_the_sdk()
script_runs = scenario.runs


@functional
def holds_every_entry(work: Work) -> None:
    assert_mirrors(scenario.probe(work)["table"], unseen_rows(work, "data/faq.csv"))


@functional
def table_has_an_index(work: Work) -> None:
    assert "question" in embedded(scenario.probe(work)["table"]), "faq has no embedding index on question"


@functional
def returns_the_closest_three(work: Work) -> None:
    seen = scenario.probe(work)
    assert_equal(f"the results for {PET!r}", seen["pets"], ABOUT_PETS)
    # The third is remote, and too near the fourth to be named.
    assert_equal(f"the number of results for {FOOD!r}", len(seen["food"]), 3)
    assert_equal(f"the best two for {FOOD!r}", seen["food"][:2], ABOUT_FOOD)


@functional
def finds_a_new_entry(work: Work) -> None:
    found = scenario.probe(work).after("insert", "pets_later")
    assert_equal("the results after an insert", found, [NEW_ENTRY["question"], *ABOUT_PETS[:2]])


calls_the_named_model = calls_only(scenario.probe, embeddings="text-embedding-3-small")
