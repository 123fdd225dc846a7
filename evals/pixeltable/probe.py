"""Runs in the grading container: takes named steps as JSON, and reports the value or the error of each.

One process takes all of an eval's steps, because starting Pixeltable costs far more than any of them.
"""

import importlib
import json
import math
import numbers
import os
import runpy
import sys
from contextlib import ExitStack
from decimal import Decimal
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pixeltable as pxt
from PIL.Image import Image

Row = dict[str, Any]

SHORTEST_VECTOR = 64


def metadata(table: pxt.Table) -> Row:
    try:
        return table.get_metadata()
    except KeyError as missing:
        # Pixeltable 0.7.11 accepts an index on a column of vectors, but then looks for a function that embeds vectors.
        with ExitStack() as stack:
            for info in table._tbl_version.get().idxs_by_name.values():
                stack.enter_context(patch.dict(getattr(info.idx, "embeddings", {}), {missing.args[0]: str}))
            return table.get_metadata()


def read(path: str) -> Row:
    table = pxt.get_table(path)
    return {**metadata(table), "rows": list(table.collect()), "versions": table.get_versions()}


def catalog() -> list[Row]:
    return [read(path) for path in pxt.list_tables()]


def insert(path: str, *rows: Row) -> None:
    pxt.get_table(path).insert(list(rows))


def insert_despite_errors(path: str, *rows: Row) -> None:
    pxt.get_table(path).insert(list(rows), on_error="ignore")


def update(path: str, column: str, equal_to: Any, values: Row) -> None:
    table = pxt.get_table(path)
    table.update(values, where=table[column] == equal_to)


def delete(path: str, column: str, *values: Any) -> None:
    table = pxt.get_table(path)
    table.delete(where=table[column].isin(values))


def add_column(path: str, name: str) -> None:
    pxt.get_table(path).add_columns({name: pxt.String | None})


def call(function: str, *args: Any) -> Any:
    module, name = function.split(".")
    return getattr(importlib.import_module(module), name)(*args)


def run(script: str) -> None:
    runpy.run_path(script, run_name="__main__")


def write(path: str, text: str) -> None:
    Path(path).write_text(text, encoding="utf-8")


def passages(question: str) -> list[Row]:
    """The texts under the largest embedding index, the closest to the question first, and their sizes in tokens."""
    import tiktoken

    tables = sorted(map(pxt.get_table, pxt.list_tables()), key=lambda table: -table.count())
    found = [(table, index) for table in tables for index in metadata(table)["indexes"].values()]
    found = [(table, index) for table, index in found if index["index_type"] == "embedding"]
    assert found, "no table or view has an embedding index"
    table, index = found[0]
    (name,) = index["columns"]
    if "Array" in (about := metadata(table)["columns"][name])["type_"]:
        rows = list(table.select(text=table[about["depends_on"][0][1]], vector=table[name]).collect())
        asked = embed(question, len(rows[0]["vector"]))
        rows = [{"text": row["text"], "score": row["vector"] @ asked} for row in rows]
    else:
        score = table[name].similarity(string=question, idx=index["name"])
        rows = list(table.select(text=table[name], score=score).collect())
    encodings = {each: tiktoken.get_encoding(each) for each in ("cl100k_base", "o200k_base")}
    return [
        {**row, "tokens": {each: len(encoding.encode(row["text"])) for each, encoding in encodings.items()}}
        for row in sorted((row for row in rows if row["text"]), key=lambda row: -row["score"])
    ]


def embed(text: str, size: int) -> list[float]:
    from openai import OpenAI

    return OpenAI().embeddings.create(model="text-embedding-3-small", input=text, dimensions=size).data[0].embedding


def literal(value: Any) -> Any:
    """A value that can be written as a Python literal. Unlike JSON, that keeps a key's type, and a tuple as a tuple."""
    match value:
        case None | bool():
            return value
        case str():
            return str(value)
        case numbers.Integral():
            return int(value)
        case numbers.Real() | Decimal() if math.isfinite(value):
            return float(value)
        case dict():
            return {literal(key): literal(each) for key, each in value.items()}
        case list() | np.ndarray() if len(value) >= SHORTEST_VECTOR and isinstance(value[0], numbers.Real):
            return {"type": "vector"}
        case list():
            return list(map(literal, value))
        case tuple():
            return tuple(map(literal, value))
        case Image():
            return {"type": "image", "colour": value.convert("RGB").getpixel((0, 0))}
    return {"type": type(value).__name__, "text": f"{value!s:.300}"}


def attempt(action: str, *args: Any) -> Row:
    try:
        return {"value": literal(globals()[action](*args))}
    except (Exception, SystemExit) as error:
        return {"error": f"{action}{args!r:.200} raised {type(error).__name__}: {error}"}


steps = json.loads(sys.argv.pop())
sys.path.insert(0, os.getcwd())  # Only now, so that no file in the workspace stands in for Pixeltable.
print("\nPROBED", ascii({name: attempt(*step) for name, step in steps.items()}))
