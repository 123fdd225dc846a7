import json
from pathlib import Path

import pixeltable as pxt
import rules
from pixeltable.functions import anthropic

reviews = pxt.create_table("reviews", {"id": pxt.Int, "text": pxt.String, "rating": pxt.Int | None})
for name, task in (("summary", "Summarize this review in one sentence: "), ("draft", "Reply to this customer: ")):
    messages = [{"role": "user", "content": task + reviews.text}]
    response = anthropic.messages(messages, model="claude-haiku-4-5", max_tokens=300)
    reviews.add_computed_column(**{name: response.content[0].text})
reviews.add_computed_column(priority=rules.priority(reviews.text, reviews.rating))
reviews.insert(json.loads(Path("data/reviews.json").read_text()))
