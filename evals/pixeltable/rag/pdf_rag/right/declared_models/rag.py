import pixeltable as pxt


def ask(question: str) -> str:
    return pxt.get_table("questions").insert([{"question": question}], return_rows=True).rows[0]["answer"]
