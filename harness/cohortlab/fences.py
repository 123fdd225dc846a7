"""Text as a Markdown code block."""

import re


def fenced(text: str, label: str = "text") -> str:
    """The fence is longer than any in the text, so that the text cannot end it."""
    fence = "`" * (1 + max(map(len, re.findall(r"`{3,}", text)), default=2))
    return f"{fence}{label}\n{text}\n{fence}"
