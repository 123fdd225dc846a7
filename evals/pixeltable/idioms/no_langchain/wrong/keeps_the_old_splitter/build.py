from pathlib import Path

from langchain_text_splitters import MarkdownTextSplitter

import pixeltable as pxt
from pixeltable.functions import openai

pages = pxt.create_table("pages", {"document": pxt.Document})
sections = pxt.create_table("sections", {"text": pxt.String})
sections.add_embedding_index("text", embedding=openai.embeddings.using(model="text-embedding-3-small"))
for path in Path("handbook").glob("*.md"):
    pages.insert([{"document": str(path)}])
    sections.insert([{"text": text} for text in MarkdownTextSplitter().split_text(path.read_text())])
