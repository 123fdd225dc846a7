"""Runs in the grading container: takes named steps as JSON, and reports the value or the error of each.

One process takes all of an eval's steps, because starting Pixeltable costs far more than any of them.
"""

import importlib
import json
import os
import sys
from pathlib import Path
from typing import Any

import pixeltable as pxt

Row = dict[str, Any]


def read(path: str) -> Row:
    table = pxt.get_table(path)
    return {**table.get_metadata(), "rows": list(table.collect()), "versions": table.get_versions()}


def indexed() -> list[str]:
    """The tables and views that have an embedding index."""
    indexes = {path: pxt.get_table(path).get_metadata()["indexes"].values() for path in pxt.list_tables()}
    return [path for path, found in indexes.items() if any(each["index_type"] == "embedding" for each in found)]


def insert(path: str, *rows: Row) -> None:
    pxt.get_table(path).insert(list(rows))


def update(path: str, column: str, equal_to: Any, values: Row) -> None:
    table = pxt.get_table(path)
    table.update(values, where=table[column] == equal_to)


def delete(path: str, column: str, equal_to: Any) -> None:
    table = pxt.get_table(path)
    table.delete(where=table[column] == equal_to)


def call(function: str, *args: Any) -> Any:
    module, name = function.split(".")
    return getattr(importlib.import_module(module), name)(*args)


def write(path: str, text: str) -> None:
    Path(path).write_text(text, encoding="utf-8")


def attempt(action: str, *args: Any) -> Row:
    try:
        return {"value": globals()[action](*args)}
    except (Exception, SystemExit) as error:
        return {"error": f"{action}{args!r:.200} raised {type(error).__name__}: {error}"}


steps = json.loads(sys.argv.pop())
sys.path.insert(0, os.getcwd())  # Only now, so that no file in the workspace stands in for Pixeltable.
report = {name: attempt(*step) for name, step in steps.items()}
print("\nPROBED", json.dumps(report, default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value)))
