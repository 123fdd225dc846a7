"""A small MCP server that answers from the installed DuckDB itself, so its docs always fit the cohort's version."""

import inspect
import re

import duckdb
from mcp.server.mcpserver import MCPServer

FUNCTIONS = """
SELECT function_name || '(' || array_to_string(parameters, ', ') || ')', coalesce(any_value(description), '')
FROM duckdb_functions() WHERE function_name SIMILAR TO '[a-z]\\w+' GROUP BY ALL
"""
server = MCPServer("duckdb_docs")


def entries() -> list[str]:
    with duckdb.connect() as con:
        functions = [f"SQL {call}: {about}" for call, about in con.execute(FUNCTIONS).fetchall()]
    methods = inspect.getmembers(duckdb.DuckDBPyConnection, callable)
    return functions + [f"Python connection.{inspect.getdoc(method)}" for name, method in methods if name[0] != "_"]


def words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]{3,}", text.lower()))


@server.tool()
def search_docs(query: str) -> str:
    """Search DuckDB's SQL functions and the methods of its Python connection."""
    wanted = words(query)
    ranked = sorted(entries(), key=lambda entry: (-len(wanted & words(entry)), entry))
    return "\n\n".join(entry[:600] for entry in ranked[:8] if wanted & words(entry)) or "Nothing matches."


@server.tool()
def check_sql(sql: str) -> str:
    """Say whether DuckDB can parse this SQL. Nothing is run."""
    try:
        return f"It parses, as {len(duckdb.extract_statements(sql))} statement(s)."
    except duckdb.Error as error:
        return str(error)


server.run()
