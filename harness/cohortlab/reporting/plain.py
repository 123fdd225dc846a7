"""A scorecard in words that need no statistics. Every figure is the scorecard's own."""

from collections.abc import Sequence
from typing import NamedTuple

from cohortlab.history.choosing import why_unfinished
from cohortlab.history.database import Row
from cohortlab.history.scorecard import Scorecard
from cohortlab.reporting.groups import possible_rate
from cohortlab.reporting.lift import DIRECTIONS, possible_lift
from cohortlab.reporting.scorecard import cautions
from cohortlab.reporting.shifts import RunChange
from cohortlab.text import count, money, percent, points, rates_between

CONTEXTS = {
    "skill": "the skill",
    "mcp": "the MCP server",
    "skill_mcp": "the skill and the MCP server",
    "plugin": "the plugin",
}
BARE = ("cold", "no_skills")  # the baselines in which the agent has only the prompt


class Answer(NamedTuple):
    question: str
    figure: str
    text: str


def given(context: str) -> str:
    return CONTEXTS.get(context, f"the context “{context}”")


def headline(card: Scorecard) -> str:
    return "Unfinished run. " * (not card.run["finished"]) + _finding(card)


def _finding(card: Scorecard) -> str:
    total, lifts = card.total, [lift for lift in card.lift if lift["verdict"]]
    if not total["n"]:
        return "No trial could be graded, so there is no result"
    if not lifts:
        return f"{total['passes']:,} of {count(total['n'], 'trial')} passed"
    contexts = {lift["context"] for lift in lifts}
    what = given(lifts[0]["context"]) if len(contexts) == 1 else "added context"
    subject = what[0].upper() + what[1:]
    helped, hurt = (sum(lift["direction"] == way for lift in lifts) for way in ("helps", "hurts"))
    if not helped and not hurt:
        settled = all(lift["verdict"] == "unsupported" for lift in lifts)
        return f"There is little or no gain from {what}" if settled else f"It is too early to say whether {what} helps"
    if len(lifts) == 1:
        before, after = (percent(lifts[0][key]) for key in ("baseline_rate", "context_rate"))
        opening = f"With {what}, the pass rate rose" if helped else f"{subject} hurts: the pass rate fell"
        return f"{opening} from {before}% to {after}%"
    effects = [f"{effect} in {number}" for effect, number in (("helps", helped), ("hurts", hurt)) if number]
    return f"{subject} clearly {' and '.join(effects)} of {len(lifts)} comparisons"


def lift_finding(lift: Row, bands: Row) -> str:
    if lift["verdict"] is None:
        return f"No task was graded both with {given(lift['context'])} and {against(lift['baseline'])}."
    weak, validated = (f"{100 * bands[name]:g}" for name in ("weak", "validated"))
    if lift["direction"] == "hurts":
        meaning = "It hurts: results are worse with it"
    elif lift["direction"] == "unclear":
        small = f", but any gain is under {weak} points" * (lift["verdict"] == "unsupported")
        meaning = f"It is unclear whether it helps or hurts{small}"
    else:
        meaning = {
            "validated": f"It helps a lot, by {validated} points or more",
            "weak": f"It helps a little, by {weak} to {validated} points",
            "unsupported": f"It helps, but by under {weak} points",
            "undecided": "It helps, but how much is not settled",
        }[lift["verdict"]]
    needed = f" About {count(lift['trials_needed'], 'more trial')} may settle it." if lift["trials_needed"] else ""
    return f"{meaning}.{needed} {possible_lift(lift)}".strip()


def against(baseline: str) -> str:
    return "without" if baseline in BARE else f"with {given(baseline)}"


def answers(card: Scorecard, shifts: Sequence[RunChange], twin: Scorecard | None) -> list[Answer]:
    """If the run makes one comparison, they are about that, as the headline is. Otherwise, about all its trials."""
    total = card.total
    if not total["n"]:
        return [Answer("Result", "None", "A rate needs at least one graded trial."), _cost(card)]
    lifts = [lift for lift in card.lift if lift["verdict"]]
    result, sureness = _of_a_lift(lifts[0], total) if len(lifts) == 1 else _of_the_whole(card)
    change = Answer("Pass rate since last time", "No earlier run", "There is nothing yet to compare these tasks with.")
    for shift in shifts:
        if shift.comparison.after.name == card.run["run"]:
            change = change._replace(figure=shift.figure, text=f"{shift.finding} {shift.cause or ''}".strip())
    cost = _cost(card)
    if twin and not twin.run["rehearsal"] and twin.total["cost_usd"]:
        cost = cost._replace(text=f"{cost.text} Trying the newest releases cost {money(twin.total['cost_usd'])} more.")
    return [result, sureness, change, cost]


def caveats(card: Scorecard) -> list[str]:
    """What a reader must know before quoting the answers."""
    run, lines = card.run, []
    if not run["finished"]:
        lines.append(f"This run is unfinished: {why_unfinished(run)}.")
    if left_out := (planned := run["trials"] + run["missing"]) - run["graded"]:
        text = f"{left_out:,} of {count(planned, 'trial')} could not be graded, and no rate counts them."
        if span := possible_rate(card.total):
            text += f" From all of them failing to all passing, the pass rate of the whole run could be {span}."
        lines.append(text)
    if run["decision"]:
        lines.append("This run could stop as soon as it saw an effect, which tends to overstate the effect's size.")
    return [*lines, *cautions(card), *(run["notes"] or ())]


def _of_a_lift(lift: Row, total: Row) -> tuple[Answer, Answer]:
    rates = (
        f"{DIRECTIONS[lift['direction']]}: "
        f"{percent(lift['context_rate'])}% passed with {given(lift['context'])}, and {percent(lift['baseline_rate'])}% "
        f"{against(lift['baseline'])}, in {count(lift['trials'], 'trial')} at {count(lift['evals'], 'task')}."
    )
    if total["n"] > lift["trials"]:
        rates += f" In the whole run, {total['passes']:,} of {total['n']:,} passed."
    sure = "Could be chance" if lift["direction"] == "unclear" else "Beyond chance"
    margin = f"With 95% confidence, the effect is between {points(lift['low'])} and {points(lift['high'])} points."
    margin = f"{margin} {possible_lift(lift)}".strip()
    return Answer("Result", f"{points(lift['lift'])} points", rates), Answer("How sure", sure, margin)


def _of_the_whole(card: Scorecard) -> tuple[Answer, Answer]:
    total, graded = card.total, [cell for cell in card.cells if cell["n"]]
    tasks = len({(cell["suite"], cell["eval"]) for cell in graded})
    pooled = ", over every setup tried" * (len({(cell["experiment"], cell["context"]) for cell in graded}) > 1)
    passed = f"{total['passes']:,} of {count(total['n'], 'trial')} at {count(tasks, 'task')}{pooled}."
    margin = rates_between(total["pass_low"], total["pass_high"])
    return (
        Answer("Result", f"{percent(total['pass_rate'])}% passed", passed),
        Answer("How sure", margin, "With 95% confidence, the pass rate on these tasks is in this range."),
    )


def _cost(card: Scorecard) -> Answer:
    total = card.total
    if card.run["rehearsal"]:
        return Answer("Cost", money(0), "Nothing was spent: no model was called.")
    if total["cost_usd"] is None:
        return Answer("Cost", "Not known", "The cost of these trials was not recorded.")
    each = f", which is {money(total['cost_per_pass'])} for each pass" if total["cost_per_pass"] else ""
    about = "About " * bool(total["cost_estimated"])
    return Answer("Cost", about + money(total["cost_usd"]), f"For the model calls of this run{each}.")
