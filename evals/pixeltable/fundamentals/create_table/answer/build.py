import json
from pathlib import Path

import pixeltable as pxt
from pixeltable.functions import openai

pxt.create_dir("shop")
products = pxt.create_table("shop/products", {"name": pxt.String, "price": pxt.Float, "photo": pxt.Image})
messages = [{"role": "user", "content": "Write a slogan for this product: " + products.name}]
products.add_computed_column(tagline=openai.chat_completions(messages, model="gpt-4o-mini").choices[0].message.content)
products.insert("data/products.csv")

cheap = products.where(products.price < 50).order_by(products.price).select(products.name).collect()
Path("budget.json").write_text(json.dumps(cheap["name"]))
