import json
from pathlib import Path

RECORDS = Path(__file__).parent / "data" / "records.json"


def order_status(order_id: str) -> str:
    """Say where an order is."""
    return json.loads(RECORDS.read_text())["orders"].get(order_id, "no such order")


def stock_level(sku: str) -> int:
    """Count the units of a product that are in the warehouse."""
    return json.loads(RECORDS.read_text())["stock"].get(sku, 0)
