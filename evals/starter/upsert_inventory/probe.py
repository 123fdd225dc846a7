"""Print the inventory table as JSON. Runs in the container."""

import json

import duckdb

with duckdb.connect("inventory.duckdb", read_only=True) as con:
    # The prompt leaves the column types open, so any that holds a number will do.
    print(json.dumps(con.execute("SELECT sku, name, quantity::INTEGER FROM inventory").fetchall()))
