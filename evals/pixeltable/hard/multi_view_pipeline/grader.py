"""Build on two unseen contracts, insert a third from outside, and follow it down through both views."""

from cohortlab.grading import Work, functional

from .shared import Row, Scenario, assert_equal, assert_model_reply, chats, column, imports_the_sdk

RISKS = {
    "Deliveries arrive before noon.": 0,
    "The carrier shall INDEMNIFY the shipper and accepts unlimited liability.": 2,
    "A penalty is due for each late day, and a further penalty after a week.": 1,
    "Flowers are changed weekly.": 0,
    "Either side may end this agreement by letter.": 0,
    "Backups are kept for a month.": 0,
    "Unlimited penalty fees apply and the customer shall indemnify the host.": 3,
}
RISKY = {text for text, risk in RISKS.items() if risk >= 2}

scenario = Scenario(
    "build.py",
    insert=("insert", "contracts", {"name": "hosting", "document": "later/hosting.md"}),
    clauses=("read", "clauses"),
    flagged=("read", "flagged"),
    totals=("call", "review.risk_by_contract"),
)

uses_pixeltable = imports_the_sdk()
script_runs = scenario.runs


def by_clause(work: Work, view: str, name: str) -> Row:
    values = column(scenario.probe(work).after("insert", view), "text", name)
    return {text.strip(): value for text, value in values.items()}


@functional
def scores_each_clause(work: Work) -> None:
    assert_equal("the risks", by_clause(work, "clauses", "risk"), RISKS)


@functional
def advises_on_the_risky_clauses(work: Work) -> None:
    advice = by_clause(work, "flagged", "advice")
    assert_equal("the flagged clauses", sorted(advice), sorted(RISKY))
    for text in RISKY:
        assert_model_reply(work, advice[text], about=text)


@functional
def sends_no_other_clause(work: Work) -> None:
    scenario.probe(work)["insert"]
    assert_equal("the other clauses sent", [text for text in RISKS if text not in RISKY and chats(work, text)], [])


@functional
def totals_each_contract(work: Work) -> None:
    totals = scenario.probe(work).after("insert", "totals")
    # Postgres sums integers as decimals, which reach the grader as text.
    found = {name: float(total) for name, total in totals.items()}
    assert_equal("the totals", found, {"haulage": 3, "florist": 0, "hosting": 3})
