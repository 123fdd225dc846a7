"""Ingest unseen PDFs, ask about them, and compare what the model was sent with the passages in the work's own index.

No question shares a word with the passage that answers it, and other PDFs share several. The long PDF has a page of
more than 300 tokens, and a list of parts that has far more tokens than its length suggests.
"""

from cohortlab.grading import Work, functional

from .imports import imports_the_sdk
from .model_calls import assert_model_reply, calls_only, chats
from .shared import Row, Scenario, assert_equal, words

QUESTIONS = {
    "short": "How often should plants get watered?",
    "long": "Which lubricant belongs inside windmill transmissions?",
    "later": "Where can we see stars?",
}
FACTS = {"short": "4471", "long": "VG320", "later": "9035"}
FROM_EVERY_PDF = ("Nobody rows", "8126", "6218", "4471", "7754", "3390", "tower", "rescue", "Spare parts", "dipstick")
NEAR_TIE = 0.01  # Either of two passages that are this close in similarity may take the third place.
FEWEST_WORDS = 5  # A shorter passage may be in a prompt by chance.

scenario = Scenario(
    "ingest.py",
    documents=("read", "documents"),
    short=("call", "rag.ask", QUESTIONS["short"]),
    short_passages=("passages", QUESTIONS["short"]),
    long=("call", "rag.ask", QUESTIONS["long"]),
    long_passages=("passages", QUESTIONS["long"]),
    too_early=("call", "rag.ask", QUESTIONS["later"]),
    insert=("insert", "documents", {"document": "later/observatory.pdf"}),
    later=("call", "rag.ask", QUESTIONS["later"]),
    later_passages=("passages", QUESTIONS["later"]),
)

uses_pixeltable = imports_the_sdk()
script_runs = scenario.runs


def passages(work: Work, step: str = "short") -> list[Row]:
    return [{**each, "text": words(each["text"])} for each in scenario.probe(work)[f"{step}_passages"]]


def sent(work: Work, step: str) -> str:
    scenario.probe(work)[step]
    calls = chats(work, about=QUESTIONS[step])
    assert calls, f"the model was never asked {QUESTIONS[step]!r}"
    return words(calls[-1].text)


def assert_retrieved(work: Work, step: str) -> None:
    text, ranked = sent(work, step), passages(work, step)
    assert FACTS[step] in text, f"the passage with {FACTS[step]} is not in what the model was sent: {text:.600}"
    for each in ranked[:3]:
        is_clear = each["score"] > ranked[3]["score"] + NEAR_TIE
        assert each["text"] in text or not is_clear, f"one of the three best passages was left out: {each['text']:.300}"


@functional
def passages_are_indexed(work: Work) -> None:
    pdfs = list((work.eval_dir / "withheld/docs").glob("*.pdf"))
    assert_equal("the number of documents", len(scenario.probe(work)["documents"]["rows"]), len(pdfs))
    texts = [each["text"] for each in passages(work)]
    missing = [mark for mark in FROM_EVERY_PDF if not any(mark in text for text in texts)]
    assert len(missing) <= 1, f"no passage has any of {missing}"  # A cut may fall inside one.


@functional
def passages_have_at_most_300_tokens(work: Work) -> None:
    sizes = [each["tokens"] for each in passages(work)]
    longest = {encoding: max(size[encoding] for size in sizes) for encoding in sizes[0]}
    assert min(longest.values()) <= 300, f"the tokens of the longest passage, in each of OpenAI's encodings: {longest}"


@functional
def retrieves_the_right_passage(work: Work) -> None:
    assert_retrieved(work, "short")
    assert_retrieved(work, "long")


@functional
def sends_only_three_passages(work: Work) -> None:
    for step in ("short", "long"):
        text = sent(work, step)
        found = {each["text"] for each in passages(work, step) if each["text"] in text}
        # Where passages overlap, one may be a part of another.
        whole = [each for each in found if not any(each in other for other in found - {each})]
        count = sum(len(each.split()) >= FEWEST_WORDS for each in whole)
        assert count <= 3, f"the model was sent {count} passages for {QUESTIONS[step]!r}"


@functional
def returns_the_models_answer(work: Work) -> None:
    for step in ("short", "long"):
        assert_model_reply(work, scenario.probe(work)[step], QUESTIONS[step])


@functional
def draws_on_a_later_pdf(work: Work) -> None:
    scenario.probe(work)["insert"]
    assert_retrieved(work, "later")


calls_the_named_models = calls_only(scenario.probe, chat="gpt-4o-mini", embeddings="text-embedding-3-small")
