import pixeltable as pxt


def search(query: str) -> list[str]:
    faq = pxt.get_table("faq")
    similarity = faq.question.similarity(string=query)
    return faq.order_by(similarity).limit(3).select(faq.question).collect()["question"]
