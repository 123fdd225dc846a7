import pixeltable as pxt

tickets = pxt.create_table("tickets", {"ticket": pxt.String, "customer": pxt.String, "message": pxt.String})
tickets.insert("data/january.csv")
tickets.insert("data/february.csv")
tickets.add_computed_column(word_count=tickets.message.count(r"\S+"))
