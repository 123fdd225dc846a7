"""The sql command."""

import csv
import io
import itertools
import os
import re
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import duckdb

from cohortlab.collector import uncollected
from cohortlab.errors import LabError
from cohortlab.files import read_text
from cohortlab.history.database import open_history
from cohortlab.lab.root import find_root
from cohortlab.notices import printable, say
from cohortlab.report.groups import irregular_runs
from cohortlab.report.text import show, table

SPACES = "\x0b\x1c-\x1f\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"  # DuckDB's \s leaves these out
FORMULA = rf"^([\s{SPACES}]*[=+@-]|\t)"
TEXTS = ("varchar", "enum", "union")


@uncollected()
def sql(args: Namespace) -> int:
    is_file = args.query.lower().endswith(".sql") and (" " not in args.query or os.path.exists(args.query))
    query = read_text(Path(args.query)) if is_file else args.query
    with open_history(find_root()) as history:
        for note in irregular_runs(history):
            say(note)
        try:
            result: Any = history.connection.sql(query)
            if result is not None:
                # DuckDB's own conversions: exact for every type, and a repeated column name gets a number.
                _print(result.query("answer", "SELECT * FROM answer"), args)
        except duckdb.Error as error:
            raise LabError(f"{args.query}: " * is_file + str(error)) from None
    return 0


def _print(result: Any, args: Namespace) -> None:
    if args.json:
        sys.stdout.write("[")
        for number, rows in enumerate(_batches(result, "to_json(named)")):
            sys.stdout.write("," * bool(number) + ",".join(f"\n  {row}" for (row,) in rows))
        print("\n]")
    elif args.csv:
        _print_csv(result)
    else:
        batches = _batches(result, "coalesce(COLUMNS(*)::VARCHAR, 'NULL')")
        show(table(result.columns, [row for rows in batches for row in rows]))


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
