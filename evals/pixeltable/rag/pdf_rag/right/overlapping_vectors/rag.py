import json

import pixeltable as pxt
from openai import OpenAI


def ask(question: str) -> str:
    chunks = pxt.get_table("chunks")
    best = chunks.order_by(chunks.vector.similarity(string=question), asc=False).limit(3).select(chunks.text).collect()
    given = json.dumps({"question": question, "passages": best["text"]})
    return OpenAI().responses.create(model="gpt-4o-mini-2024-07-18", input=given).output_text.strip()
