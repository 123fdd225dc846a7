import pixeltable as pxt
from pixeltable.functions import openai

papers = pxt.create_table("papers", {"title": pxt.String, "year": pxt.Int, "abstract": pxt.String})
messages = [{"role": "user", "content": "List the keywords of this abstract: " + papers.abstract}]
papers.add_computed_column(keywords=openai.chat_completions(messages, model="gpt-4o-mini").choices[0].message.content)
papers.add_embedding_index("abstract", embedding=openai.embeddings.using(model="text-embedding-3-small"))
papers.insert("data/papers.csv")
