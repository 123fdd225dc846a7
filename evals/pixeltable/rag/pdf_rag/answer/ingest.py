from pathlib import Path

import pixeltable as pxt
from pixeltable.functions import openai
from pixeltable.functions.document import document_splitter

documents = pxt.create_table("documents", {"document": pxt.Document})
splitter = document_splitter(documents.document, separators="token_limit", limit=300)
passages = pxt.create_view("passages", documents, iterator=splitter)
passages.add_embedding_index("text", embedding=openai.embeddings.using(model="text-embedding-3-small"))
documents.insert({"document": str(path)} for path in sorted(Path("docs").glob("*.pdf")))
