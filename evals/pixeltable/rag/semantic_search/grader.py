"""The two best matches are old, so a search that filters by year after it has taken the top two finds nothing."""

from cohortlab.grading import Work, functional

from .shared import Scenario, assert_computed, assert_equal, assert_model_reply, column, imports_the_sdk, unseen_rows

QUERY = "glacier meltwater sediment transport"

scenario = Scenario(
    "build.py",
    table=("read", "papers"),
    indexed=("indexed",),
    any_year=("call", "lookup.search", QUERY, 1990),
    recent=("call", "lookup.search", QUERY, 2020),
)

uses_pixeltable = imports_the_sdk()
script_runs = scenario.runs


@functional
def keywords_come_from_the_model(work: Work) -> None:
    table = scenario.probe(work)["table"]
    assert_computed(table, "keywords")
    for paper in unseen_rows(work, "data/papers.csv"):
        assert_model_reply(work, column(table, "title", "keywords")[paper["title"]], about=paper["abstract"])


@functional
def ranks_by_an_index(work: Work) -> None:
    assert "papers" in scenario.probe(work)["indexed"], "papers has no embedding index"
    assert_equal("the results", scenario.probe(work)["any_year"], ["Old ice", "Grey rivers"])


@functional
def filters_before_ranking(work: Work) -> None:
    assert_equal("the results since 2020", scenario.probe(work)["recent"], ["Summer floods", "Retreat"])
