"""Total the exports in sales/ by region, into report.csv."""

import duckdb

REVENUE = """
    SELECT region, round(sum(quantity * unit_price - coalesce(discount, 0)), 2) AS revenue
    FROM read_csv(?)
    GROUP BY region
    ORDER BY revenue DESC
"""

with duckdb.connect() as con:
    con.sql(REVENUE, params=["sales/*.csv"]).write_csv("report.csv")
