import pixeltable as pxt
from pixeltable.functions import openai

faq = pxt.create_table("faq", {"question": pxt.String, "answer": pxt.String})
faq.add_embedding_index("question", embedding=openai.embeddings.using(model="text-embedding-3-small"))
faq.insert("data/faq.csv")
