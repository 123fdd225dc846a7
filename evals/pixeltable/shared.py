"""Running the work on unseen data, and reading the tables that it made."""

import ast
import csv
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from cohortlab.grading import Check, Work, functional, once

Row = dict[str, Any]

PATIENCE_S = 300  # for a command that takes seconds on an idle machine


def use_unseen_data(work: Work) -> None:
    """Each file or folder in withheld/ replaces the sample of that name."""
    if (folder := work.eval_dir / "withheld").is_dir():
        for path in folder.iterdir():
            work.run(f"rm -rf {path.name}").check()
        work.place("withheld")


def unseen_rows(work: Work, path: str) -> list[Row]:
    with (work.eval_dir / "withheld" / path).open(newline="", encoding="utf-8") as file:
        return json.load(file) if path.endswith(".json") else list(csv.DictReader(file))


class Findings:
    """What each step of a probe gave. Reading a step that raised fails the check, with its error."""

    def __init__(self, report: dict[str, Row]) -> None:
        self._report = report

    def __getitem__(self, step: str) -> Any:
        assert "value" in self._report[step], self._report[step]["error"]
        return self._report[step]["value"]

    def after(self, change: str, step: str) -> Any:
        """The result of `step`, provided that the earlier step `change` worked."""
        self[change]
        return self[step]


class Scenario:
    """Run the agent's script on the unseen data, and then take steps, each a function of probe.py with its arguments.

    Both happen once in a trial, when a check first needs them.
    """

    def __init__(self, script: str, **steps: tuple[Any, ...]) -> None:
        @once
        def run(work: Work) -> None:
            use_unseen_data(work)
            work.run(f"python {script}", timeout=PATIENCE_S).check()

        @once
        def probe(work: Work) -> Findings:
            run(work)
            source = Path(__file__).with_name("probe.py").read_text(encoding="utf-8")
            output = work.python(source, json.dumps(steps), timeout=PATIENCE_S).check().stdout
            return Findings(ast.literal_eval(re.findall(r"(?m)^PROBED (.*)", output)[-1]))

        self.run: Callable[[Work], None] = run
        self.probe: Callable[[Work], Findings] = probe
        self.runs: Check = functional(run)


def column(table: Row, key: str, name: str) -> dict[Any, Any]:
    """A column's values by the key of their row, which must not repeat."""
    assert {key, name} <= set(table["columns"]), f"{table['path']} has the columns {list(table['columns'])}"
    values = {row[key]: row[name] for row in table["rows"]}
    assert len(values) == len(table["rows"]), f"{table['path']} holds a {key} more than once"
    return values


def assert_equal(what: str, found: object, expected: object) -> None:
    assert found == expected, f"{what}: found {found!r}, expected {expected!r}"


def assert_computed(table: Row, *names: str) -> None:
    computed = [name for name, about in table["columns"].items() if about["is_computed"]]
    assert set(names) <= set(computed), f"the computed columns of {table['path']} are {computed}"


def assert_types(table: Row, **kinds: str) -> None:
    """Each of these columns has this type, whether or not it takes nulls."""
    found = {name: about["type_"] for name, about in table["columns"].items()}
    for name, kind in kinds.items():
        assert re.search(rf"\b{kind}\b", found.get(name, "")), f"{name} is no {kind} in {table['path']}: {found}"


def assert_holds(table: Row, rows: Sequence[Row]) -> None:
    """The table has these rows and no others, in any order. Values are compared as text, as a CSV file has them."""
    names = list(rows[0])
    assert set(names) <= set(table["columns"]), f"{table['path']} has the columns {list(table['columns'])}"

    def counted(rows: Iterable[Row]) -> Counter[tuple[str, ...]]:
        return Counter(tuple(str(row[name]) for name in names) for row in rows)

    found, expected = counted(table["rows"]), counted(rows)
    assert found == expected, f"{table['path']} lacks {list(expected - found)}, and has {list(found - expected)} too"


def assert_mirrors(table: Row, rows: Sequence[Row]) -> None:
    """The table holds these rows, and has no other column that is not computed."""
    given = [name for name, about in table["columns"].items() if not about["is_computed"]]
    assert_equal(f"the columns of {table['path']} that are not computed", sorted(given), sorted(rows[0]))
    assert_holds(table, rows)


def embedded(table: Row) -> set[str]:
    """The columns that have an embedding index, either on themselves or on vectors that are computed from them."""
    indexes = [index for index in table["indexes"].values() if index["index_type"] == "embedding"]
    names = {name for index in indexes for name in index["columns"]}
    vectors = [about for name, about in table["columns"].items() if name in names and "Array" in about["type_"]]
    return names | {source for about in vectors for _, source in about["depends_on"] or ()}


def words(text: str) -> str:
    """A text without its punctuation and layout, and with JSON's or Python's escapes undone."""
    text = re.sub(r"\\+u([0-9a-f]{4})", lambda escape: chr(int(escape[1], 16)), text)
    return " ".join(re.findall(r"\w+", re.sub(r"\\+[nrt]", " ", text)))
