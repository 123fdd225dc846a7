"""All that a run's scorecard says, as data. `scorecard --json` prints it as it is."""

import contextlib
import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cohortlab.analysis.intervals import Result, Tally
from cohortlab.analysis.lift import USUAL_BANDS, Bands, lifts
from cohortlab.errors import LabError, did_you_mean
from cohortlab.files import read_text
from cohortlab.history.database import History, Row, statement
from cohortlab.history.groups import group_rows

ARM = ("suite", "experiment", "env_id", "context")
USE = ("skill_use", "mcp_use", "docs_use", "unconfirmed")
SATURATED_FROM = 3  # trials


@dataclass
class Scorecard:
    """One run's figures. Each row has the columns of the view that is named beside it."""

    run: Row  # runs
    baseline: str
    bands: Row
    total: Row
    cells: list[Row]  # scorecard
    arms: list[Row]
    lift: list[Row]  # lift
    saturated: list[str]
    invented: list[Row]
    listed_by_name: list[Row]
    packages: list[Row] = field(repr=False)  # of its environments: the interpreters, and those that suites name

    def packages_of(self, section: Row) -> list[Row]:
        """Those worth naming in a heading."""
        own = (each for each in self.packages if each["env_id"] == section["env_id"])
        return [each for each in own if each["is_named"] or each["name"] == section["suite"]]


def scorecard_of(
    history: History, name: str | None, baseline: str | None = None, bands: Bands = USUAL_BANDS, k: int | None = None
) -> Scorecard:
    run = history.run(name)
    name = str(run["run"])
    order = "suite, experiment, env_id, eval, context != $baseline, context, task_hash, grader_hash"
    cells = history.rows(
        f"FROM scorecard WHERE run = $run ORDER BY {order}", run=name, baseline=baseline or run["baseline"]
    )
    contexts = {cell["context"] for cell in cells}
    if baseline and baseline not in (*contexts, run["baseline"]):
        raise LabError(f"--baseline: the run {name} has no context '{baseline}'. {did_you_mean(baseline, contexts)}")
    baseline = baseline or str(run["baseline"])
    arms = [{**row.pop("group"), **row} for row in group_rows(history, [name], ARM, k)]
    use = {tuple(arm[key] for key in ARM): {key: arm[key] for key in USE} for arm in arms}
    results = history.connection.execute(f"SELECT {', '.join(Result._fields)} FROM stored.trials WHERE run = ?", [name])
    found = lifts(map(Result._make, results.fetchall()), baseline, bands)
    names = history.rows(statement("names"), run=name)
    environments = list({cell["env_id"] for cell in cells} - {None})
    return Scorecard(
        run=run,
        baseline=baseline,
        bands=bands._asdict(),
        total=_total(history, run),
        cells=cells,
        arms=sorted(arms, key=lambda arm: arm["context"] != baseline),
        lift=[{**vars(lift), **use[lift.suite, lift.experiment, lift.env_id, lift.context]} for lift in found],
        saturated=_saturated(cells),
        invented=[{"api": row["name"], "trials": row["trials"]} for row in names if row["list"] == "invented"],
        listed_by_name=[
            {"skill": row["name"], "agent": row["agent"], "trials": row["trials"]}
            for row in names
            if row["list"] == "listed_by_name"
        ],
        packages=history.rows(
            statement("headline"), environments=environments, named=[*declared_packages(history.root)]
        ),
    )


def _total(history: History, run: Row) -> Row:
    """A planned trial with no record belongs to no cell, so this is the only range that takes it in."""
    (row,) = history.rows(statement("total"), run=run["run"], scripted=run["rehearsal"])
    total: Row = row["total"] | {"grader_errors": row["grader_errors"], "missing": run["missing"]}
    if run["missing"]:
        total["ungraded"] += run["missing"]
        possible = Tally(total["passes"], total["n"]).possible(total["n"] + total["ungraded"])
        total |= {"pass_worst": possible.worst, "pass_best": possible.best}
    return total


def _saturated(cells: Sequence[Row]) -> list[str]:
    """The evals that every trial passed, in every experiment and context."""
    totals: dict[str, tuple[int, int]] = {}
    for cell in cells:
        passes, n = totals.get(key := f"{cell['suite']}/{cell['eval']}", (0, 0))
        totals[key] = passes + cell["passes"], n + cell["n"]
    return sorted(key for key, (passes, n) in totals.items() if passes == n >= SATURATED_FROM)


def declared_packages(root: Path) -> set[str]:
    """What the suites ask for by name. Old results stay readable when a suite is broken or gone."""
    names = set()
    for file in root.glob("evals/*/suite.toml"):
        with contextlib.suppress(LabError, ValueError, AttributeError, TypeError, IndexError):
            for specs in tomllib.loads(read_text(file)).get("packages", {}).values():
                names |= {re.findall(r"@?[\w./-]+", spec)[0].lower() for spec in specs}
    return names | {name.replace("_", "-") for name in names}
