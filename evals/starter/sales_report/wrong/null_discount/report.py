"""Total the exports in sales/ by region, into report.csv."""

import duckdb

REVENUE = """
    SELECT region, round(sum(quantity * unit_price - discount), 2) AS revenue
    FROM read_csv(?, union_by_name = true)
    GROUP BY region
    ORDER BY revenue DESC
"""

with duckdb.connect() as con:
    con.sql(REVENUE, params=["sales/*.csv"]).write_csv("report.csv")
