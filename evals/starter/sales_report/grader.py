"""Run the script on exports that the agent has not seen, and read its report."""

import csv

from cohortlab.grading import Work, advisory, contains, functional, matches, once

from .shared import IMPORTS_DUCKDB, RUNS_A_QUERY

REVENUE = {"South": 1030.15, "West": 526.00, "East": 100.22, "North": 94.90, "Isles, Outer": 24.68, "Central": 0.00}

uses_duckdb = matches(IMPORTS_DUCKDB, on="files") & matches(RUNS_A_QUERY, on="files")
unions_by_name = advisory(contains("union_by_name", on="files"))


@once
def report(work: Work) -> list[tuple[str, float]]:
    # The sample exports must not count towards the result, and an earlier report must be replaced.
    work.run("rm -rf sales report.csv && echo 'region,revenue' > report.csv").check()
    work.place("withheld")
    work.run("python report.py").check()
    rows = csv.DictReader(work.read("report.csv").splitlines())
    assert rows.fieldnames == ["region", "revenue"], f"the header is {rows.fieldnames}"
    return [(row["region"], float(row["revenue"])) for row in rows]


@functional
def totals_each_region(work: Work) -> None:
    totals = sorted((region, round(revenue, 2)) for region, revenue in report(work))
    assert totals == sorted(REVENUE.items()), f"expected {REVENUE}, got {totals}"


@functional
def highest_revenue_first(work: Work) -> None:
    revenues = [revenue for _, revenue in report(work)]
    assert revenues, "the report has no rows"
    assert revenues == sorted(revenues, reverse=True), f"the order is {revenues}"
