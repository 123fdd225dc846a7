import pixeltable as pxt

headlines = pxt.create_table("headlines", {"id": pxt.Int, "headline": pxt.String})
headlines.add_columns({"shout": pxt.String | None, "slug": pxt.String | None, "length": pxt.Int | None})
headlines.insert("data/headlines.csv")
for row in headlines.collect():
    text = row["headline"]
    values = {"shout": text.upper(), "slug": text.lower().replace(" ", "-"), "length": len(text)}
    headlines.update(values, where=headlines.id == row["id"])
