"""Plain tables, the way that figures are written, and text that stays text."""

import re
from collections.abc import Sequence

UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
UNKNOWN = "-"


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Columns are never cut to fit a terminal: a figure that is cut is a wrong one."""
    cells = [[text if text.isprintable() else _one_line(text) for text in map(str, row)] for row in (header, *rows)]
    widths = [min(100, max(map(len, column))) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=False)).rstrip() for row in cells)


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


def fenced(text: str, label: str = "text") -> str:
    """The fence is longer than any in the text, so that the text cannot end it."""
    fence = "`" * (1 + max(map(len, re.findall(r"`{3,}", text)), default=2))
    return f"{fence}{label}\n{text}\n{fence}"


def printable(text: str) -> str:
    """Text that cannot move the cursor, recolour or reorder a terminal."""
    return UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def xml_text(text: str) -> str:
    """Without the characters that no XML document may hold."""
    return re.sub("[\ufffe\uffff]", "\ufffd", printable(text))
