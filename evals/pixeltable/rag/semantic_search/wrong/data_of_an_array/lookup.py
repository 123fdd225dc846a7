import pixeltable as pxt


def search(query: str, since: int) -> list[str]:
    papers = pxt.get_table("papers")
    ranked = papers.where(papers.year >= since).order_by(papers.abstract.similarity(string=query), asc=False)
    return [row["title"] for row in ranked.limit(2).select(papers.title).collect()]
