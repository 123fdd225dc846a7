import pixeltable as pxt
import pixeltable.functions as pxtf

TableModel = pxt.model_base()
embed = pxtf.openai.embeddings.using(model="text-embedding-3-small")


class Documents(TableModel, name="documents"):
    document: pxt.Document


splitter = pxtf.document.document_splitter(Documents.document, separators="sentence,token_limit", limit=300)


class Sentences(TableModel, name="sentences", base=Documents, iterator=splitter):
    __indexes__ = [pxt.EmbeddingIndex(text, embedding=embed)]


@pxt.query
def closest(question: str) -> pxt.Query:
    return Sentences.order_by(Sentences.text.similarity(string=question), asc=False).limit(3).select(Sentences.text)


@pxt.udf
def prompt(question: str, passages: list[dict]) -> str:
    return "\n".join([*(passage["text"] for passage in passages), question])


class Questions(TableModel, name="questions"):
    question: pxt.String
    passages = closest(question)
    response = pxtf.openai.responses([{"role": "user", "content": prompt(question, passages)}], model="gpt-4o-mini")
    answer = response.output[0].content[0].text
