"""Figures for trials grouped by any dimension."""

from collections.abc import Sequence

from cohortlab.errors import LabError, did_you_mean
from cohortlab.history.database import History, Row, statement

COLUMNS = (
    "run",
    "suite",
    "eval",
    "category",
    "experiment",
    "agent",
    "agent_version",
    "model",
    "context",
    "cohort",
    "env_id",
)
PACKAGE = "package:"


def group_rows(history: History, runs: Sequence[str] | None, by: Sequence[str], k: int | None = None) -> list[Row]:
    """Of these runs, or with None of all that was measured. Rehearsals are never in a group with real trials."""
    joins, names = [], {}
    for number, dimension in enumerate(by):
        if dimension in COLUMNS:
            values = f"[t.{dimension}]"
        else:
            names[f"name{number}"], values = _lookup(history, dimension, f"$name{number}")
        joins.append(f", unnest({values}) AS by{number} (label)")
    query = statement("groups").format(
        labels=", ".join(f"by{number}.label" for number in range(len(by))),
        source="measured" if runs is None else "trials",
        joins="".join(joins),
    )
    rows = history.rows(query, runs=runs, k=k, **names)
    return [{"group": dict(zip(by, row.pop("labels"), strict=True)), **row} for row in rows]


def _lookup(history: History, dimension: str, parameter: str) -> tuple[str, str]:
    """The parameter's value, and the expression that lists a trial's values."""
    keys = [row["key"] for row in history.rows("SELECT DISTINCT unnest(map_keys(frontmatter)) AS key FROM trials")]
    if dimension in keys:
        return dimension, f"coalesce(nullif(list_distinct(t.frontmatter[{parameter}]), []), [NULL])"
    packages = [row["name"] for row in history.rows("SELECT DISTINCT name FROM packages")]
    name = dimension.removeprefix(PACKAGE)
    for spelling in (name, name.lower().replace("_", "-")):
        if spelling in packages:
            versions = "SELECT string_agg(version, ' and ' ORDER BY version) FROM packages"
            return spelling, f"[({versions} WHERE packages.env_id = t.env_id AND packages.name = {parameter})]"
    if dimension.startswith(PACKAGE):
        raise LabError(f"--by: no run had the package '{name}'. {did_you_mean(name, packages)}")
    raise LabError(f"--by: no dimension '{dimension}'. {did_you_mean(dimension, [*COLUMNS, *keys, f'{PACKAGE}NAME'])}")
