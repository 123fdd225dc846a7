import json

import backend
import pixeltable as pxt
from openai import OpenAI

TOOLS = [
    {
        "type": "function",
        "function": {"name": name, "parameters": {"type": "object", "properties": {parameter: {"type": "string"}}}},
    }
    for name, parameter in (("order_status", "order_id"), ("stock_level", "sku"))
]


@pxt.udf
def answer(question: str) -> str:
    chat, messages = OpenAI().chat.completions, [{"role": "user", "content": question}]
    first = chat.create(model="gpt-4o-mini", messages=messages, tools=TOOLS).choices[0].message
    if not first.tool_calls:
        return first.content
    messages.append(first)
    for call in first.tool_calls:
        result = getattr(backend, call.function.name)(**json.loads(call.function.arguments))
        messages.append({"role": "tool", "tool_call_id": call.id, "content": str(result)})
    final = chat.create(model="gpt-4o-mini", messages=messages, tools=TOOLS, tool_choice="none")
    return final.choices[0].message.content
