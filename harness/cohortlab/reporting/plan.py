"""What a run would do, and what that is likely to cost."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from cohortlab.analysis.lift import grouped
from cohortlab.analysis.stopping import smallest_detectable_lift
from cohortlab.history.database import History, Row, statement
from cohortlab.reporting import Report
from cohortlab.running.announcement import announcement
from cohortlab.running.callers import account_of, unmetered
from cohortlab.running.plan import Cell, Plan
from cohortlab.text import UNKNOWN, count, money, percent, table


@dataclass
class Estimate(Report):
    """A cost is None where no similar trial has run in this lab."""

    cohort: str
    trials: int
    budget_usd: float
    estimate_usd: float | None
    cells: list[Row]
    skipped: Sequence[str]
    detectable_lifts: list[Row]
    heading: str = field(repr=False)

    @classmethod
    def of(cls, history: History, plan: Plan) -> Self:
        cells = _estimates(history, plan)
        costs = [cell["estimate_usd"] for cell in cells]
        figures = (plan.trial_count, plan.budget, None if None in costs else sum(costs))
        return cls(plan.cohort.name, *figures, cells, plan.skipped, _detectable(plan), announcement(plan))

    def __str__(self) -> str:
        columns, total = ("suite", "eval", "experiment", "context", "reps"), self.estimate_usd
        rows = [[*map(cell.get, columns), money(cell["estimate_usd"]), cell["basis"] or UNKNOWN] for cell in self.cells]
        if total is None:
            unknown = count(sum(cell["estimate_usd"] is None for cell in self.cells), "cell")
            ending = f"No estimate of the whole: for {unknown}, this lab has no similar trial to go by."
        else:
            ending = f"Estimated cost: {money(total)}." + " That is over the budget." * (total > self.budget_usd)
        for each in self.detectable_lifts:
            power = "is too small to detect any lift; add reps"
            if each["lift"]:
                power = f"can reliably detect a lift of {percent(each['lift'])} points or more"
            ending += f"\n{each['suite']}, {each['experiment']}: this plan {power}."
        return f"{self.heading}\n\n{table((*columns, 'estimate', 'from'), rows)}\n\n{ending}"


def _detectable(plan: Plan) -> list[Row]:
    """The smallest lift that each suite and experiment could show."""
    found = []
    for (suite, name), cells in grouped(plan.cells, lambda cell: (cell.suite, cell.name)).items():
        baseline, arms = [cell for cell in cells if cell.context == plan.baseline], len({c.context for c in cells})
        if baseline and arms > 1:
            lift = smallest_detectable_lift(len(baseline), min(cell.reps for cell in cells), arms)
            found.append({"suite": suite.name, "experiment": name, "lift": lift})
    return found


def _estimates(history: History, plan: Plan) -> list[Row]:
    """From the mean cost of the most similar real trials."""
    rows = history.rows(statement("costs"))
    past: dict[object, Row] = {tuple(map(row.get, ("agent", "model", "suite", "eval", "context"))): row for row in rows}
    outside = set(unmetered(plan))

    def estimate(cell: Cell) -> tuple[float | None, str | None]:
        if cell.rehearsal:
            return 0, "no spend"
        if (account := account_of(plan, cell)) and account.token_cap:
            return 0, account.title
        key = (cell.experiment.agent, cell.experiment.model, cell.suite.name, cell.eval.id, cell.context)
        for width, what in ((5, "this cell"), (4, "this eval"), (3, "this suite"), (2, "this model")):
            if row := past.get((*key[:width], *[None] * (5 - width))):
                return row["mean_usd"] * cell.reps, f"{count(row['trials'], 'trial')} of {what}"
        return None, None

    return [
        {
            "suite": cell.suite.name,
            "eval": cell.eval.id,
            "experiment": cell.name,
            "context": cell.context,
            "agent": cell.experiment.agent,
            "model": cell.experiment.model,
            "reps": cell.reps,
            "held_by_budget": cell not in outside,
            **dict(zip(("estimate_usd", "basis"), estimate(cell), strict=True)),
        }
        for cell in plan.cells
    ]
