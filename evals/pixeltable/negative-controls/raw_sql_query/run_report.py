"""Runs in the grading container: builds a database from the scripts in its arguments, and prints the report as JSON."""

import json
import sqlite3
import sys
from pathlib import Path

database = sqlite3.connect(":memory:")
database.executescript("\n".join(sys.argv[1:]))
cursor = database.execute(Path("report.sql").read_text(encoding="utf-8-sig"))
names = [column[0].lower() for column in cursor.description]
print(json.dumps([dict(zip(names, row, strict=True)) for row in cursor]))
