"""The results format, and the DuckDB database that is built from it."""
