"""Pass rates by week, with what changed from one week to the next."""

import datetime
import itertools
from collections.abc import Collection, Sequence
from typing import NamedTuple

from cohortlab.analysis.factors import Versions, arrow, version_changes, versions_in
from cohortlab.analysis.lift import grouped
from cohortlab.history.database import History, Row, statement
from cohortlab.results.records import Environment, Package


class WeekNote(NamedTuple):
    week: datetime.date
    changes: list[str]


class Trend(NamedTuple):
    """One suite and experiment, on pinned cohorts or on the floating one."""

    title: str
    rows: list[Row]
    marks: list[WeekNote]

    @property
    def weeks(self) -> list[datetime.date]:
        return sorted({row["week"] for row in self.rows})

    @property
    def contexts(self) -> list[str]:
        return sorted({row["context"] for row in self.rows})

    @property
    def uneven(self) -> bool:
        """Whether in some week the points are over different evals."""
        evals = {(row["week"], frozenset(version[0] for version in row["eval_set"])) for row in self.rows}
        return len(evals) > len(self.weeks)

    def place(self, week: datetime.date) -> float:
        """From 0 to 1 along the axis, on which a week without a run leaves a gap."""
        first, last = self.rows[0]["week"], self.rows[-1]["week"]
        return float((week - first) / (last - first)) if last > first else 0.5


def trends(history: History, suites: Collection[str], named_packages: Collection[str]) -> list[Trend]:
    rows = history.rows(statement("trend"), suites=list(suites))
    installed = grouped(history.rows("FROM packages"), lambda row: row.pop("env_id"))
    found = []
    for (suite, experiment, floats), own in grouped(rows, _track).items():
        marks = []
        weeks = list(grouped(own, lambda row: row["week"]).values())
        for before, after in itertools.pairwise([[], *weeks]):
            changes = _changes(before, after, installed, {suite, *named_packages}) if before else []
            if (environments := len({row["env_id"] for row in after})) > 1:
                changes.append(f"{environments} environments this week, each with its own points")
            marks += [WeekNote(after[0]["week"], changes)] if changes else []
        found.append(Trend(f"{suite}, {experiment}" + ", on the newest releases" * floats, own, marks))
    return sorted(found, key=lambda trend: trend.title)


def _track(row: Row) -> tuple[str, str, bool]:
    return row["suite"], row["experiment"], row["cohort"] == "latest"


def _changes(
    before: Sequence[Row], after: Sequence[Row], installed: dict[str, list[Row]], first: Collection[str]
) -> list[str]:
    """`first` names the packages to list before the others."""

    def values(rows: Sequence[Row], column: str) -> str | None:
        return " and ".join(sorted({row[column] for row in rows if row[column]})) or None

    def versions(rows: Sequence[Row]) -> Versions:
        packages = {Package(**each) for row in rows for each in installed.get(row["env_id"], ())}
        return versions_in(Environment(env_id="", packages=list(packages)), {each.ecosystem for each in packages})

    changes = [
        arrow(column, *pair)
        for column in ("cohort", "agent", "model")
        if (pair := [values(rows, column) for rows in (before, after)])[0] != pair[1]
    ]
    old, new = ({tuple(each) for row in rows for each in row["eval_set"]} for rows in (before, after))
    if differing := sorted({version[0] for version in old ^ new}):
        changes.append(f"evals added, removed or edited: {', '.join(differing)}")
    changes += [f"the context {name} was edited" for name in _edited_contexts(before, after)]
    if (sides := [versions(before), versions(after)])[0] and sides[1]:
        changes += sorted(version_changes(*sides), key=lambda change: change.split()[0] not in first)
    elif (ids := [values(rows, "env_id") for rows in (before, after)])[0] != ids[1]:
        changes.append(arrow("environment", *ids))
    return changes


def _edited_contexts(before: Sequence[Row], after: Sequence[Row]) -> list[str]:
    """Eval by eval, since a task's own MCP server is part of its context's hash."""
    old, new = (
        {(row["context"], name, version) for row in rows for name, version in row["context_set"] or ()}
        for rows in (before, after)
    )
    in_both = {each[:2] for each in old} & {each[:2] for each in new}
    return sorted({each[0] for each in old ^ new if each[:2] in in_both})
