import json

import backend
import pixeltable as pxt


@pxt.udf
def order_status(order_id: str) -> str:
    """Say where an order is."""
    return backend.order_status(order_id)


@pxt.udf
def stock_level(sku: str) -> int:
    """Count the units of a product that are in the warehouse."""
    return backend.stock_level(sku)


@pxt.udf
def follow_up(question: str, results: dict) -> list[dict]:
    return [{"role": "user", "content": f"{question}\n\nAnswer from these results: {json.dumps(results)}"}]
