"""A lift, in words."""

from cohortlab.history.database import Row
from cohortlab.text import change, count, percent, points_between, some

USES = {"skill_use": "loaded a skill", "mcp_use": "called an MCP tool", "docs_use": "read docs"}
DIRECTIONS = {"helps": "It helps", "hurts": "It hurts", "unclear": "Its direction is unclear"}


def describe_lift(lift: Row, bands: Row) -> list[str]:
    subject = f"Lift of {lift['context']} over {lift['baseline']}"
    if lift["verdict"] is None:
        return [f"{subject}: no figure and no verdict, since no eval has a graded trial in both."]
    rates = f"{percent(lift['baseline_rate'])}% to {percent(lift['context_rate'])}%"
    allowance = f"; the interval allows for {lift['comparisons']} contexts" * (lift["comparisons"] > 1)
    details = [
        f"{rates} on {count(lift['evals'], 'paired eval')}{allowance}.",
        _verdict(lift, bands),
        *filter(None, [possible_lift(lift)]),
        *(f"{label}: {some(lift[label.lower()])}." for label in ("Helped", "Hurt") if lift[label.lower()]),
        *([f"Left out, with no grade on one side: {some(lift['unpaired'])}."] if lift["unpaired"] else []),
        _use(lift),
    ]
    if lift["unconfirmed"]:
        details.append(
            f"Delivery is unconfirmed in {count(lift['unconfirmed'], 'trial')}: nothing shows that the context "
            "reached the model."
        )
    figure = change(lift["lift"], lift["low"], lift["high"])
    finding = f"{DIRECTIONS[lift['direction']]}, and the verdict is {lift['verdict']}."
    return [f"{subject}: {figure}. {finding}", *(f"  {line}" for line in details)]


def possible_lift(lift: Row) -> str:
    """Empty unless there is a lift, and a trial that it leaves out."""
    if not lift["ungraded"] or lift["lift"] is None:
        return ""
    undone = {"helps": lift["worst"] <= 0, "hurts": lift["best"] >= 0}.get(lift["direction"])
    return (
        f"Counting {count(lift['ungraded'], 'ungraded trial')}, the lift could be "
        f"{points_between(lift['worst'], lift['best'])}{', so its direction is in doubt' if undone else ''}."
    )


def _verdict(lift: Row, bands: Row) -> str:
    weak, validated = (f"{100 * bands[name]:g}" for name in ("weak", "validated"))
    where = {
        "validated": f"at {validated} points or more",
        "weak": f"between {weak} and {validated} points",
        "unsupported": f"under {weak} points",
    }
    if lift["direction"] == "hurts":
        return "The whole interval is below 0."
    if lift["verdict"] in where:
        return f"The whole interval is {where[lift['verdict']]}."
    edges = [f"{100 * edge:g}" for edge in bands.values() if lift["low"] < edge <= lift["high"]]
    text = f"The interval{' is above 0, but' * (lift['low'] > 0)} includes {' and '.join(edges)} points. "
    if lift["trials_needed"] is None:
        return text + "The estimate is on the edge of a band, where no number of trials may decide it."
    return text + f"If the estimate holds, about {count(lift['trials_needed'], 'more trial')} would decide it."


def _use(lift: Row) -> str:
    seen = [f"{percent(lift[key])}% {did}" for key, did in USES.items() if lift[key] is not None]
    return f"Of its trials, {', '.join(seen)}." if seen else "Whether the agent used the context could not be seen."
