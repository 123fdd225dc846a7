import pixeltable as pxt
from fastapi import FastAPI
from pydantic import BaseModel

Base = pxt.model_base()


class ProductTable(Base, name="products"):
    sku = pxt.Column(type=pxt.String, primary_key=True)
    name: pxt.String
    category: pxt.String
    price: pxt.Float
    description: pxt.String | None


class Key(BaseModel):
    sku: str


class Product(Key):
    name: str
    category: str
    price: float
    description: str | None = None


app = FastAPI()


@app.post("/products", status_code=201)
def create(product: Product) -> Product:
    ProductTable.insert([product.model_dump()])
    return product


@app.get("/products")
def browse(category: str) -> dict[str, list[dict]]:
    rows = ProductTable.where(ProductTable.category == category).collect()
    return {"rows": sorted(rows, key=lambda row: row["price"])}


@app.post("/products/delete", status_code=204)
def remove(key: Key) -> None:
    ProductTable.table.delete(where=ProductTable.table.sku == key.sku)
