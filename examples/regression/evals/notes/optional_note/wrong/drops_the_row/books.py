import pixeltable as pxt

books = pxt.create_table("books", {"title": pxt.String, "note": pxt.String})
books.insert([{"title": "Emma", "note": "signed"}])
print(books.count())
