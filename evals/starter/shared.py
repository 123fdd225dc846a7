"""What the graders of this suite share."""

# Matches `import duckdb`, `import csv, duckdb` and `from duckdb import connect`.
IMPORTS_DUCKDB = r"\bimport\s+(?:[\w.]++(?: +as +\w++)? *, *)*?duckdb\b|\bfrom\s+duckdb\s+import\b"

# An import alone does none of the work. These are the calls that give DuckDB a statement or a file.
RUNS_A_QUERY = r"\b(execute|executemany|sql|query|from_query|read_csv|from_csv_auto|table_function)\("
