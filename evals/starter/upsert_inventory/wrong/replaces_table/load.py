"""Load a stock count into inventory.duckdb: python load.py <file>."""

import sys

import duckdb

LOAD = """
    CREATE OR REPLACE TABLE inventory AS
    SELECT sku, name, quantity
    FROM read_csv(?, types = {'sku': 'VARCHAR'}) WITH ORDINALITY
    QUALIFY row_number() OVER (PARTITION BY sku ORDER BY ordinality DESC) = 1
"""

with duckdb.connect("inventory.duckdb") as con:
    con.execute(LOAD, [sys.argv[1]])
