"""Plain tables, and the way that figures are written."""

import json
import re
from collections.abc import Sequence

from cohortlab.notices import printable

UNKNOWN = "-"


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Columns are never cut to fit a terminal: a figure that is cut is a wrong one."""
    cells = [[text if text.isprintable() else _one_line(text) for text in map(str, row)] for row in (header, *rows)]
    widths = [min(100, max(map(len, column))) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def _one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n").replace("\t", " ")


def percent(share: float) -> str:
    """Only none is 0, and only all is 100."""
    return str(min(99, max(1, round(100 * share))) if 0 < share < 1 else round(100 * share))


def rate(share: float | None, low: float, high: float) -> str:
    return UNKNOWN if share is None else f"{percent(share)}% [{percent(low)}-{percent(high)}]"


def rates_between(worst: float, best: float) -> str:
    return f"{percent(worst)}% to {percent(best)}%"


def money(dollars: float | None) -> str:
    if dollars is None:
        return UNKNOWN
    return f"${dollars:.4f}" if 0 < dollars < 0.1 else f"${dollars:,.2f}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def markdown(text: str) -> str:
    """One line that stays text in Markdown."""
    return re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", " ".join(printable(text).split()))


def show(text: str) -> None:
    print(printable(text))


def show_json(value: object) -> None:
    print(json.dumps(value, indent=2, default=str))


def points(share: float) -> str:
    """A change in a rate, with its sign. One that would round to 0 keeps a digit, so that its side of 0 shows."""
    if not share:
        return "0"
    return f"{100 * share:+.1g}" if abs(share) < 0.0095 else f"{100 * share:+.0f}"


def change(estimate: float, low: float, high: float) -> str:
    return f"{points(estimate)} points [{points(low)} to {points(high)}]"


def points_between(worst: float, best: float) -> str:
    return f"{points(worst)} to {points(best)} points"


def some(names: Sequence[str], most: int = 8) -> str:
    between = "; " if any(", " in name for name in names) else ", "
    return between.join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
