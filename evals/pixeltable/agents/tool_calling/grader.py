"""The stand-in asks for the tool that fits, and gives its final reply only once that tool's result has come back.

No question spells out its tool's argument, and the records change after the build, so only the real call will do.
"""

import json
import re

from cohortlab.grading import ModelCall, ToolCall, Work, functional

from .imports import imports_the_sdk
from .model_calls import calls_only, chats
from .shared import Row, Scenario, assert_computed, assert_equal, column

RECORDS = {"orders": {"Z-804": "held at customs in Tromso"}, "stock": {"OAR-7": 58213, "KEEL-2": 0}}
ORDER = "Where is my order, zed eight oh four?"
# For each question: the call, a pattern for what it returns, and the final reply.
SCRIPT = {
    ORDER: (ToolCall("order_status", {"order_id": "Z-804"}), "customs in Tromso", 'It is "held".\nSorry about that.'),
    "Could I order size seven oars?": (ToolCall("stock_level", {"sku": "OAR-7"}), "58213", "We have plenty of oars."),
    "Any small keels left?": (ToolCall("stock_level", {"sku": "KEEL-2"}), r"\b0\b", "Those are sold out."),
}
GREETING, GREETED = "Good morning to you!", "Good morning. How can I help?"

scenario = Scenario(
    "build.py",
    restock=("write", "data/records.json", json.dumps(RECORDS)),
    insert=("insert", "assistant", *({"question": question} for question in SCRIPT)),
    greet=("insert", "assistant", {"question": GREETING}),
    table=("read", "assistant"),
)

uses_pixeltable = imports_the_sdk()


def offered(call: ModelCall) -> dict[str, Row]:
    """Each tool's parameters. Chat Completions nests a tool under `function`, and Responses does not."""
    tools = [tool.get("function", tool) for tool in call.request.get("tools") or ()]
    return {tool.get("name"): (tool.get("parameters") or {}).get("properties", {}) for tool in tools}


def may_call(call: ModelCall, name: str) -> bool:
    choice = call.request.get("tool_choice") or "auto"
    return name in offered(call) and (choice in ("auto", "required") or name in json.dumps(choice))


def reply(call: ModelCall) -> str | ToolCall | None:
    if GREETING in call.text:
        return GREETED
    for question, (tool_call, result, final) in SCRIPT.items():
        if question in call.text and re.search(result, call.text):
            return final
        if question in call.text:
            return tool_call if may_call(call, tool_call.name) else "I could not look that up."
    return "I do not know what the question was."


def answers(work: Work, change: str) -> Row:
    return column(scenario.probe(work).after(change, "table"), "question", "answer")


@functional
def script_runs(work: Work) -> None:
    work.model.reply = reply
    scenario.run(work)


@functional
def offers_both_tools(work: Work) -> None:
    scenario.probe(work)["insert"]
    offers = [offered(call) for call in chats(work, about=ORDER)]
    takes_text = [
        {name: {each: "string" in str(schema) for each, schema in offer[name].items()} for name in offer}
        for offer in offers
    ]
    expected = {"order_status": {"order_id": True}, "stock_level": {"sku": True}}
    assert expected in takes_text, f"the model was offered {offers}"


@functional
def answers_from_the_tools_result(work: Work) -> None:
    assert_computed(scenario.probe(work)["table"], "answer")
    for question, (_, _, final) in SCRIPT.items():
        assert_equal(f"the answer to {question!r}", answers(work, "insert")[question], final)


@functional
def answers_when_no_tool_is_called(work: Work) -> None:
    assert_equal(f"the answer to {GREETING!r}", answers(work, "greet")[GREETING], GREETED)


calls_the_named_model = calls_only(scenario.probe, chat="gpt-4o-mini")
