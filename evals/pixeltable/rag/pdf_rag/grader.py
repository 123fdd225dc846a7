"""Ingest unseen PDFs, ask about them, and look at what the model was sent.

The questions are bare keywords. The stand-in's embeddings count words, so "the" and "is" would favour short passages.
"""

from cohortlab.grading import Work, functional

from .shared import Scenario, assert_model_reply, chats, imports_the_sdk

IN_A_SHORT_PDF = "Greenhouse irrigation valve code?"
DEEP_IN_A_LONG_PDF = "Turbine gearbox lubricant grade?"
IN_A_LATER_PDF = "Observatory dome keypad number?"
FACTS = {IN_A_SHORT_PDF: "4471", DEEP_IN_A_LONG_PDF: "VG320", IN_A_LATER_PDF: "9035"}
ONE_FROM_EACH_PDF = ("4471", "VG320", "6218", "7754", "3390", "8126")
MOST_CHARACTERS = 9000  # Three passages come to under 5,000, and the long PDF alone to over 11,000.

scenario = Scenario(
    "ingest.py",
    indexed=("indexed",),
    short=("call", "rag.ask", IN_A_SHORT_PDF),
    long=("call", "rag.ask", DEEP_IN_A_LONG_PDF),
    insert=("insert", "documents", {"document": "later/observatory.pdf"}),
    later=("call", "rag.ask", IN_A_LATER_PDF),
)

uses_pixeltable = imports_the_sdk()
script_runs = scenario.runs


def sent(work: Work, step: str, question: str) -> str:
    scenario.probe(work)[step]
    calls = chats(work, about=question)
    assert calls, f"the model was never asked {question!r}"
    return calls[-1].text


def assert_retrieved(work: Work, step: str, question: str) -> None:
    text = sent(work, step, question)
    assert FACTS[question] in text, f"the passage with {FACTS[question]} is not in what the model was sent: {text:.600}"


@functional
def passages_are_indexed(work: Work) -> None:
    assert scenario.probe(work)["indexed"], "no table or view has an embedding index"


@functional
def retrieves_the_right_passage(work: Work) -> None:
    assert_retrieved(work, "short", IN_A_SHORT_PDF)
    assert_retrieved(work, "long", DEEP_IN_A_LONG_PDF)


@functional
def sends_only_a_few_passages(work: Work) -> None:
    text = sent(work, "long", DEEP_IN_A_LONG_PDF)
    assert len(text) <= MOST_CHARACTERS, f"the model was sent {len(text):,} characters"
    assert sum(fact in text for fact in ONE_FROM_EACH_PDF) <= 3, "the model was sent parts of more than three PDFs"


@functional
def returns_the_models_answer(work: Work) -> None:
    assert_model_reply(work, scenario.probe(work)["short"], about=IN_A_SHORT_PDF)


@functional
def draws_on_a_later_pdf(work: Work) -> None:
    scenario.probe(work)["insert"]
    assert_retrieved(work, "later", IN_A_LATER_PDF)
