"""A run's scorecard in the terminal."""

import itertools
from collections.abc import Collection, Sequence

from cohortlab.history.database import History, Row
from cohortlab.report.text import UNKNOWN, count, money, rate, table

REHEARSAL = (
    "REHEARSAL: a scripted model or a stored answer did the work. This measures no model, and nothing was spent."
)
OTHER_OUTCOMES = {"unverified": "unverified", "infra_errors": "infra error", "not_run": "not run"}


def scorecard_rows(history: History, run: str) -> list[Row]:
    order = "suite, experiment, env_id, eval, context != 'cold', context"
    return history.rows(f"FROM scorecard WHERE run = $run ORDER BY {order}", run=run)


def render_scorecard(history: History, run: Row, headline_packages: Collection[str]) -> str:
    """`headline_packages` are those worth naming in a heading, such as the suites' own."""
    parts = [f"Run {run['run']}: {progress_of(run)}"]
    rows = scorecard_rows(history, run["run"])
    for _, group in itertools.groupby(rows, lambda row: (row["suite"], row["experiment"], row["env_id"])):
        cells = list(group)
        parts.append("\n".join([*_heading(history, cells[0], headline_packages), "", _table(cells), *_notes(cells)]))
    return "\n\n".join(parts)


def progress_of(run: Row) -> str:
    text = f"{run['graded']:,} of {count(run['planned'] or run['trials'], 'trial')} graded"
    if not run["rehearsal"] and run["cost_usd"] is not None:
        text += f", {money(run['cost_usd'])} spent"
    return text if run["finished_at"] else f"{text}; it is still running, or was killed"


def _heading(history: History, row: Row, headline_packages: Collection[str]) -> list[str]:
    packages = history.rows("FROM packages WHERE env_id = $id ORDER BY ecosystem DESC, name", id=row["env_id"])
    named = [each for each in packages if each["name"] in headline_packages or each["ecosystem"] == "interpreter"]
    model = "the scripted model" if row["rehearsal"] and row["model"] else row["model"]
    agent = " ".join(filter(None, (row["agent"], row["agent_version"], model and f"with {model}")))
    return [
        f"Suite {row['suite']}, experiment {row['experiment']}: {agent}",
        f"Cohort {row['cohort']}, environment {row['env_id']}: "
        + ", ".join(f"{each['name']} {each['version']}" for each in named),
        *([REHEARSAL] if row["rehearsal"] else []),
    ]


def _table(cells: Sequence[Row]) -> str:
    header = ("eval", "context", "n", "pass rate [95%]", "functional", "cost", "turns", "not counted")
    return table(
        header,
        [
            (
                row["eval"] + "*" * (row["proven"] is False),
                row["context"],
                row["n"],
                rate(row["pass_rate"], row["pass_low"], row["pass_high"]),
                f"{row['functional_passes']}/{row['executed']}" if row["executed"] else UNKNOWN,
                "~" * bool(row["cost_estimated"]) + money(row["cost_usd"]),
                UNKNOWN if row["median_turns"] is None else f"{row['median_turns']:g}",
                ", ".join(f"{row[key]} {name}" for key, name in OTHER_OUTCOMES.items() if row[key]) or "0",
            )
            for row in cells
        ],
    )


def _notes(cells: Sequence[Row]) -> list[str]:
    cost = "what the scripted tokens would cost" if cells[0]["rehearsal"] else "of all the row's trials"
    notes = ["", f"functional: passed/executed. cost: {cost}. turns: the median."]
    if any(row["cost_estimated"] for row in cells):
        notes.append("~ In part an estimate: some response came without its usage.")
    if any(row["proven"] is False for row in cells):
        notes.append("* Unproven: without a right and a wrong answer, nothing shows that this grader tells them apart.")
    return notes
