"""What the commands that look at a lab's own files find: `list`, `build`, `canary` and `doctor`."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from cohortlab.reporting import Report
from cohortlab.text import count, printable, table

T = TypeVar("T")


@dataclass
class EvalListing(Report):
    eval: str
    aliases: Sequence[str]
    category: str | None
    checks: dict[str, int]  # the required ones by kind, and the advisory ones
    answers: dict[str, int]
    proven: bool


@dataclass
class SuiteListing(Report):
    suite: str
    description: str
    experiments: list[str]
    contexts: list[str]
    cohorts: list[str]
    evals: list[EvalListing]
    benchmarks: list[dict[str, str | None]]

    def __str__(self) -> str:
        keys = ("experiments", "contexts", "cohorts")
        facts, rows = "; ".join(f"{key}: {', '.join(getattr(self, key)) or 'none'}" for key in keys), []
        for each in self.evals:
            checks = ", ".join(f"{number} {kind}" for kind, number in each.checks.items() if number)
            answers = ", ".join(f"{number} {kind}" for kind, number in each.answers.items())
            rows.append((each.eval, ", ".join(each.aliases), checks, "yes" if each.proven else "no", answers))
        parts = [
            f"{self.suite}: {self.description}\n{facts}",
            table(("eval", "aliases", "checks", "proven", "answers"), rows),
        ]
        if benchmarks := [(each["name"], each["relation"], each["url"] or "") for each in self.benchmarks]:
            parts.append(table(("external benchmark", "relation", "address"), benchmarks))
        return "\n\n".join(parts)


class Suites(list[SuiteListing], Report):
    def __str__(self) -> str:
        return "\n\n".join(map(str, self))


class Images(list[dict[str, str]], Report):
    """Each has its `suite`, `agent`, `env_id` and `image`."""

    def __str__(self) -> str:
        return table(list(self[0]), [list(row.values()) for row in self])


@dataclass
class EvalProof(Report):
    """What the canary found of one eval."""

    eval: str
    state: Literal["ok", "unproven", "failed"]
    cached: bool
    problems: list[str]
    cases: int = field(repr=False)

    def __str__(self) -> str:
        note = "unchanged" if self.cached else count(self.cases, "case")
        problems = (textwrap.indent(problem, "      ").removeprefix("  ") for problem in self.problems)
        return printable("\n".join([f"{self.state:<9}{self.eval} ({note})", *problems]))


@dataclass
class Diagnosis(Report):
    """One of the doctor's checks."""

    check: str
    ok: bool
    fix: str | None
    notes: list[str]

    def __str__(self) -> str:
        details = [textwrap.indent(each, " " * 8) for each in filter(None, (self.fix, *self.notes))]
        return printable("\n".join([f"{'ok' if self.ok else 'FAILED':<8}{self.check}", *details]))


class Checklist(list[T], Report):
    """Each item has also gone to the progress callback, as soon as it was known."""

    ending = ""

    def __str__(self) -> str:
        return "\n".join([*map(str, self), self.ending]).rstrip()
