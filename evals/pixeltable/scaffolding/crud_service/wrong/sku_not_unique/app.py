import pixeltable as pxt
from pixeltable.serving import FastAPIRouter

TableModel = pxt.model_base()


class Products(TableModel, name="products"):
    sku: pxt.String
    name: pxt.String
    category: pxt.String
    price: pxt.Float
    description: pxt.String | None


@pxt.query
def in_category(category: str) -> pxt.Query:
    return Products.where(Products.category == category).order_by(Products.price)


catalog = FastAPIRouter(name="catalog")
catalog.add_insert_route(Products, path="/products")
catalog.add_query_route(path="/products", query=in_category, method="get")
catalog.add_delete_route(Products, path="/products/delete", match_columns=["sku"])
