"""What a run says before it starts, and in a dry run."""

import math
import os
from collections import Counter
from collections.abc import Iterator

from cohortlab.gateway.wires import WIRES
from cohortlab.running.callers import account_of, callers, judge_for, unmetered
from cohortlab.running.plan import Cell, Plan
from cohortlab.running.resources import MAX_DEFAULT_CONCURRENCY
from cohortlab.text import count, money

TYPICAL_REQUEST_BYTES = 120_000  # a coding agent's, some turns into a task


def announcement(plan: Plan) -> str:
    trials: Counter[str] = Counter()
    for cell in plan.cells:
        model = "the scripted model" if plan.options.rehearse and cell.provider else cell.experiment.model
        trials[f"{cell.suite.name}: {cell.experiment.agent}" + (f" with {model}" if model else "")] += cell.reps
    live = not all(cell.rehearsal for cell in plan.cells)
    kind = f"Live run, with a budget of {money(plan.budget)}" if live else "Rehearsal, with no spend"
    size = "up to " * plan.options.until_decided + count(plan.trial_count, "trial")
    lines = [f"{what}, {count(number, 'trial')}" for what, number in trials.items()]
    lines += about_accounts(plan)
    lines += _crowding(plan)
    lines += [f"Skipped: {why}" for why in plan.skipped]
    if unverified := {cell.eval.key for cell in plan.cells if cell.grader.needs_judge and not judge_for(plan, cell)}:
        fix = "a rehearsal has none" if not live else "name one with --judge-model"
        lines.append(f"Unverified, for want of a judge ({fix}): {', '.join(sorted(unverified))}")
    return "\n  ".join([f"{kind}: {size} on cohort {plan.cohort.name}", *dict.fromkeys(lines)])


def about_accounts(plan: Plan) -> list[str]:
    """All but a plain key are named."""
    named = [str(each) for each in callers(plan) if each.account and each.account.kind != each.provider]
    return list(dict.fromkeys([*named, *(_outside_the_budget(plan, cell) for cell in unmetered(plan))]))


def _outside_the_budget(plan: Plan, cell: Cell) -> str:
    if (account := account_of(plan, cell)) and account.token_cap:
        cap = count(cell.experiment.trial_budget_tokens or account.token_cap, "token")
        return f"Outside the budget: {cell.name}, since {account.title} has no price. Each trial ends after {cap}."
    return (
        f"Outside the budget: {cell.name}, since the cost of {cell.provider} cannot be read. Each trial ends after "
        f"{cell.limits.timeout:g} s or {count(cell.experiment.max_turns, 'turn')}; set a spend limit in that account."
    )


def _crowding(plan: Plan) -> Iterator[str]:
    """Where the budget has no room for a request from each of the trials that would run at once."""
    usual = min(2 * (os.cpu_count() or 1), MAX_DEFAULT_CONCURRENCY)  # the engine is not yet at hand
    wanted, reserved = min(plan.options.concurrency or usual, plan.trial_count), 0.0
    for caller in callers(plan):
        if (wire := next((each for each in WIRES if each.provider == caller.provider), None)) and caller.cell:
            limit = caller.cell.agent.output_limit(caller.settings) or wire.longest_answer(str(caller.settings.model))
            reserved = max(reserved, caller.tariff.most(TYPICAL_REQUEST_BYTES, limit, ("cache_write_tokens",)))
    if reserved and (room := math.ceil(plan.budget / reserved)) < wanted:
        yield (
            f"The budget allows {count(room, 'request')} at once, not {wanted}, as each reserves about "
            f"{money(reserved)} until it ends. A budget of ${math.ceil(reserved * (wanted - 1))} more than the run "
            "will spend would not hold any back."
        )
