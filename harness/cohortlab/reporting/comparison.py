"""What moved between two runs, and what differs."""

from cohortlab.analysis.factors import PACKAGES
from cohortlab.analysis.intervals import Possible, possible_change, ungraded_in
from cohortlab.history.comparison import Comparison
from cohortlab.history.database import Row
from cohortlab.reporting import Report
from cohortlab.reporting.scorecard import REHEARSAL
from cohortlab.text import change, count, points, points_between, some, table

FINDINGS = {
    "helps": "beyond noise: the change helps",
    "hurts": "beyond noise: the change hurts",
    "unclear": "within noise: its direction is unclear",
}


class ComparisonReport(Comparison, Report):
    def as_json(self) -> Row:
        changes = self.changes
        moved = set(changes.moved)
        possible = possible_change(changes.shared)._asdict() if changes.shared else dict.fromkeys(Possible._fields)
        return {
            "before": self.before.name,
            "after": self.after.name,
            "rehearsal": any(side[0].rehearsal for match in changes.matches for side in (match.before, match.after)),
            "change": changes.overall.estimate,
            "low": changes.overall.low,
            "high": changes.overall.high,
            "direction": changes.overall.direction,
            "beyond_noise": changes.beyond_noise,
            "ungraded": ungraded_in(changes.shared),
            **possible,
            "cells": [
                {
                    "cell": match.name,
                    "before": match.pair.before._asdict(),
                    "after": match.pair.after._asdict(),
                    "direction": changes.direction_of(match),
                    "beyond_noise": match in moved,
                }
                for match in changes.matches
            ],
            "unmatched": changes.unmatched,
            "factors": dict(self.factors),
            "attribution": self.attribution,
            "cause": self.cause,
        }

    def __str__(self) -> str:
        changes, data = self.changes, self.as_json()
        overall = changes.overall
        heading = [
            f"{data['before']} -> {data['after']}: {change(*overall[:3])} over {count(len(changes.matches), 'cell')}, "
            f"{FINDINGS[overall.direction]}.",
            *left_out_of(self),
            *([REHEARSAL] * data["rehearsal"]),
        ]
        rows = [
            (match.name, *match.pair, points(match.pair.change), FINDINGS[changes.direction_of(match)])
            for match in sorted(changes.matches, key=lambda match: match.pair.change)
            if match.pair.change
        ]
        if rows and len(changes.matches) > 1:
            heading.append("With several cells, chance moves some of them, so each needs a larger change to stand out.")
        differences = [f"  {name}: {some(details, 60)}" for name, details in self.factors]
        parts = [
            "\n".join(heading),
            table(("cell", data["before"], data["after"], "points", "this cell"), rows) if rows else "",
            "\n".join(["What differs:", *differences]) if differences else "",
            _conclusion(self),
        ]
        return "\n\n".join(filter(None, parts))


def left_out_of(comparison: Comparison) -> list[str]:
    """What the change does not take in, and what it could be with it."""
    changes, lines = comparison.changes, []
    if changes.unmatched:
        lines.append(f"Left out, with a grade in one run only: {count(changes.unmatched, 'cell')}.")
    if ungraded := ungraded_in(changes.shared):
        span = points_between(*possible_change(changes.shared))
        lines.append(f"Counting {count(ungraded, 'ungraded trial')}, the change could be {span}.")
    for run in (comparison.before, comparison.after):
        if run.record.missing:
            lines.append(f"{run.name} is unfinished: it has no record of {count(run.record.missing, 'planned trial')}.")
    return lines


def _conclusion(comparison: Comparison) -> str:
    names = [factor.name for factor in comparison.factors]
    if comparison.attribution == "confounded":
        text = f"The runs are confounded: {', '.join(names)}. With several factors differing, none can be named."
    elif comparison.attribution == "unknown":
        text = "An imported run records too little to rule anything out, so no cause can be named."
    elif comparison.attribution == "elsewhere":
        text = f"No cause can be named: the {names[0]} is all that differs, and not in all the cells that moved."
    elif not names:
        text = "Nothing recorded differs, which leaves the provider or chance."
    elif comparison.changes.beyond_noise:
        text = f"Cause: {names[0]}, the only recorded factor that differs."
    else:
        text = f"The only recorded factor that differs: {names[0]}."
    if not comparison.changes.beyond_noise:
        text = f"Nothing moved beyond noise. {text}"
    dropped = any(match.pair.change < 0 for match in comparison.changes.matches)
    if dropped and (len(names) > 1 or PACKAGES in names) and comparison.after.record.kind != "import":
        text += f"\nTo narrow it down: cohortlab bisect {comparison.before.name} {comparison.after.name}"
    return text
