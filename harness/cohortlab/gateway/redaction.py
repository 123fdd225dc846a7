"""Putting secrets into what goes out, and keeping them out of what comes back."""

import json
import re
from collections.abc import Iterable, Mapping
from urllib.parse import quote

from cohortlab.errors import MissingKey

MIN_LENGTH = 16  # a shorter one, such as the placeholder `none`, may be a word too


class Secrets:
    def __init__(self, values: Iterable[str]) -> None:
        self._spellings: dict[bytes, int] = {}
        self.add(*values)

    def add(self, *values: str | None) -> None:
        """The longest go first, as one may hold another."""
        spellings = dict(self._spellings)
        for value in filter(None, values):
            escaped = json.dumps(value)[1:-1]
            for spelling in (value, escaped, escaped.replace("/", "\\/"), quote(value, safe="")):
                spellings[spelling.encode()] = len(value)
        self._spellings = dict(sorted(spellings.items(), key=lambda item: -item[1]))

    def redact(self, data: bytes, *, all_lengths: bool = False) -> bytes:
        for spelling, length in self._spellings.items():
            if all_lengths or length >= MIN_LENGTH:
                data = data.replace(spelling, b"[key]")
        return data

    def split(self, data: bytes) -> tuple[bytes, bytes]:
        """For a stream: what can go on now, redacted, and the end that may be the start of a secret."""
        data = self.redact(data, all_lengths=True)
        starts = (size for each in self._spellings for size in range(1, len(each)) if data.endswith(each[:size]))
        cut = len(data) - max(starts, default=0)
        return data[:cut], data[cut:]


def filled_in(text: str, variables: Mapping[str, str], who: str) -> tuple[str, list[str]]:
    """The text with each ${NAME} replaced by its value, and those values."""
    for name in (names := re.findall(r"\$\{(\w+)\}", text)):
        if name not in variables:
            raise MissingKey(f"{who} needs {name}.", "Set it in the shell or in .env.")
    values = {name: variables[name].strip() for name in names}
    return re.sub(r"\$\{(\w+)\}", lambda match: values[match[1]], text), list(values.values())
