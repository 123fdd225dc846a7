"""What the graders of this suite share."""

# Matches `import duckdb`, `import csv, duckdb` and `from duckdb import connect`.
IMPORTS_DUCKDB = r"\bimport\s+(?:[\w.]++(?: +as +\w++)? *, *)*?duckdb\b|\bfrom\s+duckdb\s+import\b"
