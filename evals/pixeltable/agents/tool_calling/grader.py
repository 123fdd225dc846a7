"""The stand-in asks for the tool that fits, and gives its final reply only once that tool's result has come back."""

from cohortlab.grading import ModelCall, ToolCall, Work, functional

from .shared import Scenario, assert_computed, assert_equal, chats, imports_the_sdk

ORDER, STOCK = "Where is order Z-804?", "How many OAR-7 are left?"
# For each question: the call, what it returns on the unseen data, and the final reply.
SCRIPT = {
    ORDER: (ToolCall("order_status", {"order_id": "Z-804"}), "customs in Tromso", "It is waiting at the border."),
    STOCK: (ToolCall("stock_level", {"sku": "OAR-7"}), "58213", "We have plenty of oars."),
}

scenario = Scenario(
    "build.py", insert=("insert", "assistant", {"question": ORDER}, {"question": STOCK}), table=("read", "assistant")
)

uses_pixeltable = imports_the_sdk()


def offered(call: ModelCall) -> dict[str, list[str]]:
    """Each tool's parameters. Chat Completions nests a tool under `function`, and Responses does not."""
    tools = [tool.get("function", tool) for tool in call.request.get("tools") or ()]
    return {tool.get("name"): list((tool.get("parameters") or {}).get("properties", ())) for tool in tools}


def reply(call: ModelCall) -> str | ToolCall | None:
    for question, (tool_call, result, final) in SCRIPT.items():
        if result in call.text:
            return final
        if question in call.text:
            return tool_call if tool_call.name in offered(call) else "I could not look that up."
    return None


@functional
def script_runs(work: Work) -> None:
    work.model.reply = reply
    scenario.run(work)


@functional
def offers_both_tools(work: Work) -> None:
    scenario.probe(work)["insert"]
    offers = [offered(call) for call in chats(work, about=ORDER)]
    assert {"order_status": ["order_id"], "stock_level": ["sku"]} in offers, f"the model was offered {offers}"


@functional
def answers_from_the_tools_result(work: Work) -> None:
    table = scenario.probe(work).after("insert", "table")
    assert_computed(table, "answer")
    answers = {row["question"]: row["answer"] for row in table["rows"]}
    for question, (_, _, final) in SCRIPT.items():
        assert_equal(f"the answer to {question!r}", answers[question], final)
