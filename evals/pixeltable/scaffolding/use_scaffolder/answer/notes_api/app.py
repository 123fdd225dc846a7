import pixeltable as pxt
import pixeltable.functions as pxtf
from pixeltable.serving import FastAPIRouter

TableModel = pxt.model_base()


class Notes(TableModel, name="notes"):
    title: pxt.String
    body: pxt.String
    __indexes__ = [pxt.EmbeddingIndex(body, embedding=pxtf.openai.embeddings.using(model="text-embedding-3-small"))]


@pxt.query
def closest(q: str) -> pxt.Query:
    return Notes.order_by(Notes.body.similarity(string=q), asc=False).limit(2).select(Notes.title)


router = FastAPIRouter(name="notes")
router.add_insert_route(Notes, path="/notes", inputs=[Notes.title, Notes.body], outputs=[Notes.title])
router.add_query_route(path="/search", query=closest, method="get")
