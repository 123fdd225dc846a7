"""Keeping a credential out of what comes back to a trial."""

import json
from collections.abc import Iterable
from urllib.parse import quote

MIN_LENGTH = 16  # a shorter one, such as the placeholder `none`, may be a word too


class Secrets:
    def __init__(self, values: Iterable[str]) -> None:
        self._spellings: dict[bytes, int] = {}
        for value in sorted(filter(None, values), key=len, reverse=True):
            escaped = json.dumps(value)[1:-1]
            for spelling in (value, escaped, escaped.replace("/", "\\/"), quote(value, safe="")):
                self._spellings[spelling.encode()] = len(value)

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
