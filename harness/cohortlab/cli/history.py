"""The commands that read results."""

import contextlib
import os
import re
import tomllib
from argparse import Namespace
from pathlib import Path
from typing import Any

import duckdb

from cohortlab.errors import LabError
from cohortlab.files import read_text
from cohortlab.history.database import open_history
from cohortlab.lab.root import find_root, results_folder
from cohortlab.report import status as statuses
from cohortlab.report.scorecard import render_scorecard, scorecard_rows
from cohortlab.report.text import show, show_json, table


def sql(args: Namespace) -> int:
    with open_history(find_root()) as history:
        try:
            result: Any = history.connection.sql(args.query)
            if result is None:
                return 0
            # DuckDB's own conversions: exact for every type, and a repeated column name gets a number.
            result = result.query("answer", "SELECT * FROM answer")
            if args.json:
                rows = result.query("named", "SELECT to_json(named) FROM named").fetchall()
                print("[" + ",".join(f"\n  {row}" for (row,) in rows) + "\n]")
            else:
                rows = result.query("named", "SELECT coalesce(COLUMNS(*)::VARCHAR, 'NULL') FROM named").fetchall()
                show(table(result.columns, rows))
        except duckdb.Error as error:
            raise LabError(str(error)) from None
    return 0


def scorecard(args: Namespace) -> int:
    print_scorecard(find_root(), args.run, args.json)
    return 0


def print_scorecard(root: Path, name: str | None, as_json: bool) -> None:
    with open_history(root) as history:
        run = history.run(name)
        if as_json:
            show_json({"run": run, "cells": scorecard_rows(history, run["run"])})
        else:
            show(render_scorecard(history, run, _declared_packages(root)))


def _declared_packages(root: Path) -> set[str]:
    """What the suites ask for by name. Old results stay readable when a suite is broken or gone."""
    names = set()
    for file in root.glob("evals/*/suite.toml"):
        with contextlib.suppress(LabError, ValueError, AttributeError, TypeError, IndexError):
            for specs in tomllib.loads(read_text(file)).get("packages", {}).values():
                names |= {re.findall(r"@?[\w./-]+", spec)[0].lower() for spec in specs}
    return names | {name.replace("_", "-") for name in names}


def status(args: Namespace) -> int:
    root = find_root()
    with open_history(root) as history:
        run = history.run(args.run)
        counts = statuses.outcomes(history, run["run"])
        results = Path(os.path.relpath(results_folder(root)))
        failures = statuses.failures(history, run["run"], results) if args.failed else []
    if args.json:
        show_json({"run": run, "outcomes": counts, **({"failed": failures} if args.failed else {})})
    else:
        show("\n\n".join([statuses.render_status(run, counts), *map(statuses.render_failure, failures)]))
    return 0
