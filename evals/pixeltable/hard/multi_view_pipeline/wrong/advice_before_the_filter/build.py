from pathlib import Path

import pixeltable as pxt
import scoring
from pixeltable.functions import openai
from pixeltable.functions.document import document_splitter

contracts = pxt.create_table("contracts", {"name": pxt.String, "document": pxt.Document})
clauses = pxt.create_view("clauses", contracts, iterator=document_splitter(contracts.document, separators="paragraph"))
clauses.add_computed_column(risk=scoring.risk(clauses.text))
messages = [{"role": "user", "content": "Advise us on this clause: " + clauses.text}]
clauses.add_computed_column(advice=openai.chat_completions(messages, model="gpt-4o-mini").choices[0].message.content)
pxt.create_view("flagged", clauses.where(clauses.risk >= 2))
contracts.insert([{"name": path.stem, "document": str(path)} for path in Path("contracts").glob("*.md")])
