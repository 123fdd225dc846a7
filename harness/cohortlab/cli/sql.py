"""The rows of a query, as a table, JSON or CSV."""

import csv
import io
import itertools
import re
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import duckdb

from cohortlab.errors import LabError
from cohortlab.text import printable, table

SPACES = "\x0b\x1c-\x1f\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"  # DuckDB's \s leaves these out
FORMULA = rf"^([\s{SPACES}]*[=+@-]|\t)"
TEXTS = ("varchar", "enum", "union")


def print_rows(result: Any, form: str | None) -> None:
    try:
        if result is not None:  # DuckDB converts each type exactly, and gives a repeated column name a number
            repeats = len({name.lower() for name in result.columns}) < len(result.columns)
            _print(result.query("answer", "SELECT * FROM answer") if repeats else result, form)
    except duckdb.Error as error:
        raise LabError(str(error)) from None


def _print(result: Any, form: str | None) -> None:
    if form == "json":
        sys.stdout.write("[")
        for number, rows in enumerate(_batches(result, "to_json(named)")):
            sys.stdout.write("," * bool(number) + ",".join(f"\n  {row}" for (row,) in rows))
        print("\n]")
    elif form == "csv":
        _print_csv(result)
    else:
        batches = _batches(result, "coalesce(COLUMNS(*)::VARCHAR, 'NULL')")
        print(printable(table(result.columns, [row for rows in batches for row in rows])))


def _print_csv(result: Any) -> None:
    """Text that a spreadsheet would take for a formula gets a leading quote."""
    names = [re.sub(FORMULA, r"'\g<0>", name) for name in result.columns]
    cells = [
        f"regexp_replace(#{number}::VARCHAR, '{FORMULA}', '''\\0')" if kind.id in TEXTS else f"#{number}::VARCHAR"
        for number, kind in enumerate(result.types, 1)
    ]
    batches: Iterator[Sequence[Sequence[object]]] = _batches(result, ", ".join(cells))
    for rows in itertools.chain([[names]], batches):
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
        sys.stdout.write(printable(text.getvalue()))


def _batches(result: Any, columns: str) -> Iterator[list[tuple[Any, ...]]]:
    rows = result.query("named", f"SELECT {columns} FROM named").iter_rows()
    return iter(lambda: list(itertools.islice(rows, 2048)), [])
