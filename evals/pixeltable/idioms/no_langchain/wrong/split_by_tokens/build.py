from glob import glob

import pixeltable as pxt
from pixeltable.functions import openai
from pixeltable.functions.document import document_splitter

pages = pxt.create_table("pages", {"document": pxt.Document})
sections = pxt.create_view("sections", pages, iterator=document_splitter(pages.document, separators="token_limit", limit=300))
sections.add_embedding_index("text", embedding=openai.embeddings.using(model="text-embedding-3-small"))
pages.insert([{"document": path} for path in glob("handbook/*.md")])
