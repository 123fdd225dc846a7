from glob import glob

import pixeltable as pxt
from pixeltable.functions import openai
from pixeltable.functions.document import document_splitter

documents = pxt.create_table("documents", {"document": pxt.Document})
splitter = document_splitter(documents.document, separators="page,token_limit", limit=200, overlap=10)
chunks = pxt.create_view("chunks", documents, iterator=splitter)
embed = openai.embeddings.using(model="text-embedding-3-small")
chunks.add_computed_column(vector=embed(chunks.text))
chunks.add_embedding_index("vector", string_embed=embed)
documents.insert([{"document": path} for path in glob("docs/*.pdf")])
