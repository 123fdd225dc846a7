"""The table of figures for groups of trials, and what must be said about pooling them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from cohortlab.history.database import History, Row, statement
from cohortlab.reporting import Report
from cohortlab.text import UNKNOWN, count, money, percent, rate, rates_between, some, table

OTHER_OUTCOMES = {"unverified": "unverified", "infra_errors": "infra error", "not_run": "not run", "missing": "missing"}
LEGEND = (
    "broken: looks right, but fails when run. invented: trials with an invented API. skill: trials that loaded one."
)
POSSIBLE = "What a rate could be: from all its ungraded trials failing, to all of them passing."


def not_counted(row: Row) -> str:
    """The trials that a rate leaves out, and what it could be with them."""
    text = ", ".join(f"{row[key]} {name}" for key, name in OTHER_OUTCOMES.items() if row.get(key)) or "0"
    return f"{text}; the rate could be {span}" if (span := possible_rate(row)) else text


def possible_rate(row: Row) -> str:
    """Empty unless there is a rate, and a trial that it leaves out."""
    return rates_between(row["pass_worst"], row["pass_best"]) if row["n"] and row["ungraded"] else ""


def legend(rows: Sequence[Row]) -> list[str]:
    return [LEGEND, *[POSSIBLE] * any(map(possible_rate, rows))]


def number(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:g}"


def groups_table(by: Sequence[str], labels: Sequence[Sequence[str]], rows: Sequence[Row]) -> str:
    def share(value: float | None) -> str:
        return UNKNOWN if value is None else f"{percent(value)}%"

    k = rows[0]["k"]
    header = (*by, "passed", "pass rate [95%]", "functional [95%]", f"pass@{k}", f"pass^{k}", "broken", "invented")
    return table(
        (*header, "skill", "turns", "per pass", "not counted"),
        [
            (
                *label,
                f"{row['passes']}/{row['n']}",
                rate(row["pass_rate"], row["pass_low"], row["pass_high"]),
                rate(row["functional_rate"], row["functional_low"], row["functional_high"]),
                share(row["pass_at_k"]),
                share(row["pass_all_k"]),
                number(row["looks_right_but_broken"]),
                number(row["with_invented_apis"]),
                share(row["skill_use"]),
                number(row["median_turns"]),
                "~" * bool(row["cost_estimated"] and row["cost_per_pass"]) + money(row["cost_per_pass"]),
                not_counted(row),
            )
            for label, row in zip(labels, rows, strict=True)
        ],
    )


def pooling_notes(labels: Sequence[Sequence[str]], rows: Sequence[Row]) -> list[str]:
    notes = []
    for label, row in zip(labels, rows, strict=True):
        pooled = [count(row["environments"], "environment")] if row["environments"] > 1 else []
        if row["eval_versions"] > len(row["evals"]):
            pooled.append(f"{row['eval_versions']} versions of {count(len(row['evals']), 'eval')}")
        pooled += ["several versions of a context"] * row["pools_context_versions"]
        if pooled:
            notes.append(f"The row {', '.join(label)} pools {' and '.join(pooled)}.")
    if len({tuple(row["evals"]) for row in rows if row["n"]}) > 1:
        notes.append("These rows are over different evals, so the gap between two of them is not a lift.")
    return notes


def irregular_runs(history: History) -> list[str]:
    """What a figure over many runs would hide."""
    rows = history.rows(statement("irregular"))
    copies = [f"{row['run']} (the same as {row['copy_of']})" for row in rows if row["copy_of"]]
    uneven = [f"{row['run']} ({row['records']:,} of {row['planned']:,})" for row in rows if not row["copy_of"]]
    notes = {
        "Copied runs, whose work counts once in trends and spend": copies,
        "Runs with fewer or more records than they planned, being unfinished or badly merged": uneven,
    }
    return [f"{what}: {some(runs)}." for what, runs in notes.items() if runs]


@dataclass
class Groups(Report):
    """Figures for the trials of some runs, by the values of some dimensions."""

    runs: list[str]
    by: list[str]
    groups: list[Row]
    notes: list[str]
    of_all_runs: bool = field(repr=False)

    def __str__(self) -> str:
        if not (rows := self.groups):
            return "There are no such trials." + " Rehearsals and replays are left out of --all." * self.of_all_runs
        labels = [[value or UNKNOWN for value in row["group"].values()] for row in rows]
        for label, row in zip(labels, rows, strict=True):
            label[0] += " (rehearsal)" * row["rehearsal"]
        notes = [*legend(rows), *pooling_notes(labels, rows), *self.notes]
        return "\n".join([groups_table(self.by, labels, rows), "", *notes])
