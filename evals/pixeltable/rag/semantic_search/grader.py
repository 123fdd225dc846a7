"""No query shares a word with its best abstracts. Two dozen old papers on glaciers crowd out the recent ones."""

from cohortlab.grading import Work, functional

from .imports import imports_the_sdk
from .model_calls import Task, assert_model_reply, calls_only
from .shared import Scenario, assert_computed, assert_equal, assert_mirrors, column, embedded, unseen_rows

BIRDS, BATS = "how nocturnal birds hunt through sound", "how flying mammals hunt insects at night"
GLACIERS = "how melting mountain ice feeds rivers"
KEYWORDS = Task("keywords", r"key ?(word|term|phrase|concept|topic)|(index|search|subject) terms|\btags\b")

scenario = Scenario(
    "build.py",
    table=("read", "papers"),
    birds=("call", "lookup.search", BIRDS, 1990),
    bats=("call", "lookup.search", BATS, 1998),
    since_2020=("call", "lookup.search", GLACIERS, 2020),
    since_2025=("call", "lookup.search", GLACIERS, 2025),
    since_2026=("call", "lookup.search", GLACIERS, 2026),
)

uses_pixeltable = imports_the_sdk()
script_runs = scenario.runs


@functional
def holds_every_paper(work: Work) -> None:
    assert_mirrors(scenario.probe(work)["table"], unseen_rows(work, "data/papers.csv"))


@functional
def keywords_come_from_the_model(work: Work) -> None:
    table = scenario.probe(work)["table"]
    assert_computed(table, "keywords")
    for paper in unseen_rows(work, "data/papers.csv"):
        assert_model_reply(work, column(table, "title", "keywords")[paper["title"]], paper["abstract"], KEYWORDS)


@functional
def ranks_by_an_index(work: Work) -> None:
    seen = scenario.probe(work)
    assert "abstract" in embedded(seen["table"]), "papers has no embedding index on abstract"
    assert_equal(f"the results for {BIRDS!r}", seen["birds"], ["Owl ears", "Echoes"])
    assert_equal(f"the results for {BATS!r}", seen["bats"], ["Echoes", "Owl ears"])


@functional
def filters_before_ranking(work: Work) -> None:
    for year, titles in {2020: ["Summer floods", "Retreat"], 2025: ["Brewing"], 2026: []}.items():
        assert_equal(f"the results since {year}", scenario.probe(work)[f"since_{year}"], titles)


calls_the_named_models = calls_only(scenario.probe, chat="gpt-4o-mini", embeddings="text-embedding-3-small")
