"""Data in, text out: the terminal, Markdown, HTML and exports."""

import dataclasses
from collections.abc import Sequence
from typing import Literal, NamedTuple


class Gate(NamedTuple):
    """What one of --fail-under and --against found."""

    name: str
    status: Literal["passed", "warning", "failed"]
    message: str


class Report:
    """Data that a method of Lab returns. Its `str` is the text that the command prints."""

    exit_code: int = 0  # the command's
    remarks: Sequence[str] = ()  # what the command adds on stderr
    gates: Sequence[Gate] = ()

    def as_json(self) -> object:
        """What the command prints with --json, apart from the conversion of the reports that are in it."""
        if dataclasses.is_dataclass(self):
            return {field.name: getattr(self, field.name) for field in dataclasses.fields(self) if field.repr}
        return self


class Reports[T](list[T], Report):
    ending = ""  # a line after them all

    def __str__(self) -> str:
        return "\n".join([*map(str, self), self.ending]).rstrip()
