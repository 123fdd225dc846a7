"""The sql command."""

import csv
import os
import re
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

import duckdb

from cohortlab.errors import LabError
from cohortlab.files import read_text
from cohortlab.history.database import open_history
from cohortlab.lab.root import find_root
from cohortlab.notices import printable
from cohortlab.report.text import show, table

FORMULA = re.compile(r"\s*[=+@-]|\t")


def sql(args: Namespace) -> int:
    is_file = args.query.lower().endswith(".sql") and (" " not in args.query or os.path.exists(args.query))
    query = read_text(Path(args.query)) if is_file else args.query
    with open_history(find_root()) as history:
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
        rows = result.query("named", "SELECT to_json(named) FROM named").fetchall()
        print("[" + ",".join(f"\n  {row}" for (row,) in rows) + "\n]")
        return
    rows = result.query("named", "SELECT COLUMNS(*)::VARCHAR FROM named").fetchall()
    if args.csv:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(map(_inert, result.columns))
        is_text = [kind.id in ("varchar", "enum", "union") for kind in result.types]
        for row in rows:
            writer.writerow(_inert(cell) if cell and text else cell for cell, text in zip(row, is_text, strict=True))
    else:
        show(table(result.columns, [["NULL" if cell is None else cell for cell in row] for row in rows]))


def _inert(text: str) -> str:
    """Text that a spreadsheet will not take for a formula."""
    return "'" * bool(FORMULA.match(text)) + printable(text)
