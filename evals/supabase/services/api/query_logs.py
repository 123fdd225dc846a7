"""Answers one query of the logs with an embedded ClickHouse, whose SQL is what the MCP server tells agents to write."""

import json
import sys
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from chdb import session


def entries() -> Iterator[dict[str, Any]]:
    """A seeded line is dated from the start of the trial, and may stand for `count` entries, `every` seconds apart."""
    file = Path("state/logs.jsonl")
    seeded_at = int(Path("state/seeded_at").read_text())
    for line in filter(str.strip, file.read_text().split("\n") if file.exists() else ()):
        entry = json.loads(line)
        first = entry.get("at") or seeded_at - 60 * entry["minutes_ago"]
        attributes = {name: str(value) for name, value in entry.get("log_attributes", {}).items()}
        for repeat in range(entry.get("count", 1)):
            yield {
                "timestamp": datetime.fromtimestamp(first + repeat * entry.get("every", 1), UTC),
                "source": entry["source"],
                "event_message": entry["event_message"],
                "severity_text": attributes.get("level", "info").upper(),
                "log_attributes": attributes,
            }


def answer(sql: str, start: str, end: str) -> dict[str, object]:
    last = datetime.fromisoformat(end) if end else datetime.now(UTC)
    first = datetime.fromisoformat(start) if start else last - timedelta(days=1)
    rows = [json.dumps(entry, default=str) for entry in entries() if first <= entry["timestamp"] <= last]
    database = session.Session()
    database.query("SET date_time_input_format = 'best_effort', output_format_json_quote_64bit_integers = 0")
    database.query(Path("sql/logs.sql").read_text())
    if rows:
        database.query("INSERT INTO logs FORMAT JSONEachRow\n" + "\n".join(rows))
    database.query("SET readonly = 1")  # which also rules out reading files and URLs
    try:
        lines = database.query(sql, "JSONEachRow").bytes().splitlines()
        return {"result": [json.loads(line) for line in lines]}
    except (RuntimeError, ValueError) as error:
        return {"error": str(error)}


if __name__ == "__main__":
    print(json.dumps(answer(*sys.argv[1:])))
