import pixeltable as pxt


def search(query: str) -> str:
    sections = pxt.get_table("sections")
    ranked = sections.order_by(sections.text.similarity(string=query), asc=False)
    return ranked.limit(1).select(sections.text).collect()[0]["text"]
