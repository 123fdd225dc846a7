"""Build on three unseen contracts, insert a fourth from outside, and follow it down through both views."""

from cohortlab.grading import Work, functional

from .imports import imports_the_sdk
from .model_calls import Task, assert_model_reply, calls_only, chats
from .shared import Row, Scenario, assert_equal, words

RISKS = {"haulage": [0, 2, 1, 2, 1], "lease.v2": [1, 1, 2, 1, 0], "orchid": [0, 0], "hosting": [0, 3]}  # by paragraph
LATER = "hosting"
ADVICE = Task("advice", r"advi[cs]|recommend|suggest|counsel|guidance|review|assess|negotiat|mitigat|should|what to do")

scenario = Scenario(
    "build.py",
    first_totals=("call", "review.risk_by_contract"),
    insert=("insert", "contracts", {"name": LATER, "document": f"later/{LATER}.md"}),
    contracts=("read", "contracts"),
    clauses=("read", "clauses"),
    flagged=("read", "flagged"),
    totals=("call", "review.risk_by_contract"),
)

uses_pixeltable = imports_the_sdk()
script_runs = scenario.runs


def clauses(work: Work) -> list[tuple[str, str, int]]:
    """Each clause's contract, words and risk."""
    texts = {path.stem: path.read_text(encoding="utf-8") for path in work.eval_dir.glob("withheld/*/*.md")}
    return sorted(
        (name, words(paragraph), risk)
        for name, risks in RISKS.items()
        for paragraph, risk in zip(texts[name].split("\n\n"), risks, strict=True)
    )


def view(work: Work, name: str) -> list[Row]:
    table = scenario.probe(work).after("insert", name)
    assert_equal(f"the kind of {name}", table["kind"], "view")
    rows: list[Row] = table["rows"]
    return rows


def clauses_in(rows: list[Row]) -> list[tuple[str, str, int]]:
    return sorted((row["name"], words(row["text"]), row["risk"]) for row in rows)


@functional
def holds_every_contract(work: Work) -> None:
    table = scenario.probe(work).after("insert", "contracts")
    assert_equal("the names", sorted(row["name"] for row in table["rows"]), sorted(RISKS))


@functional
def scores_each_clause(work: Work) -> None:
    assert_equal("the clauses", clauses_in(view(work, "clauses")), clauses(work))


@functional
def advises_on_the_risky_clauses(work: Work) -> None:
    rows = view(work, "flagged")
    expected = sorted(text for _, text, risk in clauses(work) if risk >= 2)
    assert_equal("the flagged clauses", sorted(words(row["text"]) for row in rows), expected)
    for row in rows:
        assert_model_reply(work, row["advice"], row["text"], ADVICE)


@functional
def sends_no_other_clause(work: Work) -> None:
    scenario.probe(work)["insert"]
    sent = [text for _, text, risk in clauses(work) if risk < 2 and chats(work, about=text)]
    assert_equal("the other clauses sent", sent, [])


@functional
def totals_each_contract(work: Work) -> None:
    seen, totals = scenario.probe(work), {name: sum(risks) for name, risks in RISKS.items()}
    assert_equal("the first totals", seen["first_totals"], {name: totals[name] for name in totals if name != LATER})
    assert_equal("the totals after an insert", seen.after("insert", "totals"), totals)


calls_the_named_model = calls_only(scenario.probe, chat="gpt-4o-mini")
