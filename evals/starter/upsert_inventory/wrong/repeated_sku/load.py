"""Load a stock count into inventory.duckdb: python load.py <file>."""

import sys

import duckdb

CREATE = "CREATE TABLE IF NOT EXISTS inventory (sku VARCHAR PRIMARY KEY, name VARCHAR, quantity INTEGER)"
UPSERT = """
    INSERT INTO inventory
    SELECT sku, name, quantity
    FROM read_csv(?, types = {'sku': 'VARCHAR'})
    ON CONFLICT (sku) DO UPDATE SET name = excluded.name, quantity = excluded.quantity
"""

with duckdb.connect("inventory.duckdb") as con:
    con.execute(CREATE)
    con.execute(UPSERT, [sys.argv[1]])
