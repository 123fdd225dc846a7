"""Load two stock counts into a new database, then look inside it with probe.py."""

import json

from cohortlab.grading import Work, advisory, functional, matches, once

from .shared import IMPORTS_DUCKDB, RUNS_A_QUERY

uses_duckdb = matches(IMPORTS_DUCKDB, on="files") & matches(RUNS_A_QUERY, on="files")
upserts_in_sql = advisory(matches(r"ON\s+CONFLICT|INSERT\s+OR\s+REPLACE|MERGE\s+INTO", on="files"))


@once
def inventory(work: Work) -> list[tuple[str, str, int]]:
    work.place("withheld")
    # The agent may have left a database behind from trying its script.
    work.run("rm -f inventory.duckdb inventory.duckdb.wal && python load.py monday.csv").check()
    work.run("python load.py tuesday.csv").check()
    probe = work.python((work.eval_dir / "probe.py").read_text()).check()
    return [(sku, name, quantity) for sku, name, quantity in json.loads(probe.stdout)]


def assert_one_row(work: Work, sku: str, name: str, quantity: int) -> None:
    rows = [row for row in inventory(work) if row[0] == sku]
    assert rows == [(sku, name, quantity)], f"expected only {(sku, name, quantity)}, got {rows}"


@functional
def adds_new_skus(work: Work) -> None:
    assert_one_row(work, "ANC-50", "Wall anchor", 150)
    assert_one_row(work, "BRK-60", "Fitter's bracket, 4\"", 0)
    skus = sorted(sku for sku, _, _ in inventory(work))
    assert skus == ["ANC-50", "BRK-60", "CLP-70", "HNG-20", "HNG-21", "PIN-80", "RVT-40", "SCR-30"], f"found {skus}"


@functional
def overwrites_known_skus(work: Work) -> None:
    assert_one_row(work, "SCR-30", "Brass wood screw", 320)
    assert_one_row(work, "HNG-21", "Door hinge", 0)


@functional
def keeps_unlisted_skus(work: Work) -> None:
    assert_one_row(work, "HNG-20", "Door hinge", 40)


@functional
def last_line_wins(work: Work) -> None:
    assert_one_row(work, "RVT-40", "Pop rivet", 75)
    assert_one_row(work, "CLP-70", "Hose clip", 12)  # repeated in the file that creates the table
    assert_one_row(work, "PIN-80", "Split pin", 30)  # repeated, and already known
