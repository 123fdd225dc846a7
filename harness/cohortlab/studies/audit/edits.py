"""What the mutators of all languages share."""

import re
from enum import StrEnum
from typing import NamedTuple


class Kind(StrEnum):
    STATEMENT = "a statement removed"
    GUARD = "a guard removed"
    PART = "a part removed"  # an argument, a call in a chain, or a component
    CONDITION = "a condition flipped"
    OPERATOR = "an operator changed"
    CONSTANT = "a constant changed"
    AWAIT = "an await dropped"
    POLICY = "a policy opened"


BOUNDARIES = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}


class Edit(NamedTuple):
    """Puts `text` in place of the bytes from `start` to `end`."""

    kind: Kind
    start: int
    end: int
    text: bytes

    def moved(self, offset: int) -> Edit:
        return self._replace(start=self.start + offset, end=self.end + offset)

    def applied(self, source: bytes) -> bytes:
        return source[: self.start] + self.text + source[self.end :]


def other_number(number: str) -> str | None:
    try:
        return str(int(number) + 1 if number.lstrip("-").isdigit() else float(number) + 1)
    except ValueError:  # such as 0x1F
        return None


def other_text(text: bytes) -> bytes:
    """One of the same form, so that `30 days` is still an interval."""
    changed, numbers = re.subn(rb"\b\d{1,9}\b", lambda found: b"%d" % (int(found[0]) + 1), text, count=1)
    return changed if numbers else text + b"x"


def is_asked_for(text: bytes, prompt: str) -> bool:
    """A text that the prompt names is a requirement. Most others are the author's free choice of words."""
    spelt = re.escape(text.decode(errors="replace"))
    return len(text) > 1 and bool(text.strip()) and re.search(rf"(?<!\w){spelt}(?!\w)", prompt) is not None
