import pixeltable as pxt
from openai import OpenAI


def ask(question: str) -> str:
    passages = pxt.get_table("passages")
    similarity = passages.text.similarity(string=question)
    best = passages.order_by(similarity, asc=False).limit(3).select(passages.text).collect()["text"]
    prompt = "\n\n".join(["Answer from these passages.", *best, f"Question: {question}"])
    response = OpenAI().chat.completions.create(model="gpt-4o-mini", messages=[{"role": "user", "content": prompt}])
    return response.choices[0].message.content
