from pathlib import Path

import pixeltable as pxt
from pixeltable.functions import openai
from pixeltable.functions.document import document_splitter

documents = pxt.create_table("documents", {"document": pxt.Document})
documents.insert({"document": str(path)} for path in sorted(Path("docs").glob("*.pdf")))
chunks = pxt.create_view("chunks", documents, iterator=document_splitter(documents.document, separators="", limit=300))

passages = pxt.create_table("passages", {"text": pxt.String})
passages.insert(list(chunks.select(chunks.text).collect()))
passages.add_embedding_index("text", embedding=openai.embeddings.using(model="text-embedding-3-small"))
