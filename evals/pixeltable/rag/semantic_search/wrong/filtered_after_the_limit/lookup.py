import pixeltable as pxt


def search(query: str, since: int) -> list[str]:
    papers = pxt.get_table("papers")
    best = papers.order_by(papers.abstract.similarity(string=query), asc=False).limit(2).collect()
    return [row["title"] for row in best if row["year"] >= since]
