from glob import glob

import pixeltable as pxt
import pixeltable.functions as pxtf

TableModel = pxt.model_base()


class Documents(TableModel, name="documents"):
    document: pxt.Document


splitter = pxtf.document.document_splitter(Documents.document, separators="token_limit", limit=300)


class Passages(TableModel, name="passages", base=Documents, iterator=splitter):
    __indexes__ = [
        pxt.EmbeddingIndex(Passages.text, embedding=pxtf.openai.embeddings.using(model="text-embedding-3-small"))
    ]


TableModel.create_all()
Documents.insert([{"document": path} for path in glob("docs/*.pdf")])
