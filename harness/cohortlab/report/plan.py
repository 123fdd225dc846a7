"""What a run is about to do, and what that is likely to cost."""

from collections import Counter
from pathlib import Path
from typing import Any

from cohortlab.analysis.stopping import smallest_detectable_lift
from cohortlab.report.text import UNKNOWN, count, money, percent, show, show_json, table
from cohortlab.running.plan import Cell, Plan
from cohortlab.running.preflight import judge_for, unmetered

COSTS = Path(__file__).with_name("costs.sql")


def announcement(plan: Plan) -> str:
    trials: Counter[str] = Counter()
    for cell in plan.cells:
        model = "the scripted model" if plan.rehearse and cell.provider else cell.experiment.model
        trials[f"{cell.suite.name}: {cell.experiment.agent}" + (f" with {model}" if model else "")] += cell.reps
    live = not all(map(plan.is_rehearsal, plan.cells))
    kind = f"Live run, with a budget of {money(plan.budget)}" if live else "Rehearsal, with no spend"
    size = "up to " * plan.selection.until_decided + count(plan.trial_count, "trial")
    lines = [f"{kind}: {size} on cohort {plan.cohort.name}"]
    lines += [f"  {what}, {count(number, 'trial')}" for what, number in trials.items()]
    lines += dict.fromkeys(
        f"  Outside the budget: {cell.name}, since the cost of {cell.provider} cannot be read. Each trial ends after "
        f"{cell.limits.timeout:g} s or {count(cell.experiment.max_turns, 'turn')}; set a spend limit in that account."
        for cell in unmetered(plan)
    )
    lines += [f"  Skipped: {why}" for why in plan.skipped]
    if unverified := {cell.eval.key for cell in plan.cells if cell.grader.needs_judge and not judge_for(plan, cell)}:
        fix = "a rehearsal has none" if not live else "name one with --judge-model"
        lines.append(f"  Unverified, for want of a judge ({fix}): {', '.join(sorted(unverified))}")
    return "\n".join(lines)


def dry_run(root: Path, plan: Plan, as_json: bool) -> None:
    cells = _estimates(root, plan)
    known = [cell for cell in cells if cell["estimate_usd"] is not None]
    total = sum(cell["estimate_usd"] for cell in known) if len(known) == len(cells) else None
    if as_json:
        summary = {
            "cohort": plan.cohort.name,
            "trials": plan.trial_count,
            "budget_usd": plan.budget,
            "estimate_usd": total,
        }
        return show_json({**summary, "cells": cells, "skipped": plan.skipped, "detectable_lifts": _detectable(plan)})
    columns = ("suite", "eval", "experiment", "context", "reps")
    rows = [[*(cell[key] for key in columns), money(cell["estimate_usd"]), cell["basis"] or UNKNOWN] for cell in cells]
    if total is None:
        ending = f"No estimate of the whole: nothing like {count(len(cells) - len(known), 'cell')} has run in this lab."
    else:
        ending = f"Estimated cost: {money(total)}." + " That is over the budget." * (total > plan.budget)
    for each in _detectable(plan):
        power = "is too small to detect any lift; add reps"
        if each["lift"]:
            power = f"can reliably detect a lift of {percent(each['lift'])} points or more"
        ending += f"\n{each['suite']}, {each['experiment']}: this plan {power}."
    return show(f"{announcement(plan)}\n\n{table((*columns, 'estimate', 'from'), rows)}\n\n{ending}")


def _detectable(plan: Plan) -> list[dict[str, Any]]:
    """The smallest lift that each suite and experiment could show."""
    found = []
    for suite, name in dict.fromkeys((cell.suite, cell.name) for cell in plan.cells):
        cells = [cell for cell in plan.cells if (cell.suite, cell.name) == (suite, name)]
        baseline, arms = (
            [cell for cell in cells if cell.context == plan.baseline],
            len({cell.context for cell in cells}),
        )
        if baseline and arms > 1:
            lift = smallest_detectable_lift(len(baseline), min(cell.reps for cell in cells), arms)
            found.append({"suite": suite.name, "experiment": name, "lift": lift})
    return found


def _estimates(root: Path, plan: Plan) -> list[dict[str, Any]]:
    """From the mean cost of the most similar real trials."""
    from cohortlab.history.database import open_history

    with open_history(root) as history:
        rows = history.rows(COSTS.read_text(encoding="utf-8"))
    past: dict[tuple[Any, ...], Any] = {
        (row["agent"], row["model"], row["suite"], row["eval"], row["context"]): row for row in rows
    }

    outside = set(unmetered(plan))

    def estimate(cell: Cell) -> tuple[float | None, str | None]:
        if plan.is_rehearsal(cell):
            return 0, "no spend"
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
