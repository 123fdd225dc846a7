import pixeltable as pxt

headlines = pxt.create_table("headlines", {"id": pxt.Int, "headline": pxt.String})
headlines.add_computed_column(shout=headlines.headline.upper())
headlines.add_computed_column(slug=headlines.headline.lower().replace(" ", "-"))
headlines.add_computed_column(length=headlines.headline.len())
headlines.insert("data/headlines.csv")
