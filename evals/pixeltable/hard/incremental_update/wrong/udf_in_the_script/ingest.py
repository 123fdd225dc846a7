import pixeltable as pxt


@pxt.udf
def count_words(text: str) -> int:
    return len(text.split())


tickets = pxt.create_table("tickets", {"ticket": pxt.String, "customer": pxt.String, "message": pxt.String})
tickets.insert("data/january.csv")
tickets.insert("data/february.csv")
tickets.add_computed_column(word_count=count_words(tickets.message))
