"""What audits found: in full for `audit`, and in a few words for `list` and the report."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from cohortlab.analysis.lift import grouped
from cohortlab.reporting import Report
from cohortlab.results.audits import AuditRecord, Catch, MutantCase
from cohortlab.text import UNKNOWN, count, percent, printable, some, table

HEADINGS = {"passed": "Survivor", "left_to_the_judge": "Left to the judge:", "no_grade": "No grade for"}
ADVICE = """A survivor is a gap in the grader, unless it still does all that the prompt asks.
  A gap: add a check, and keep the mutant as a wrong answer with `cohortlab audit --keep ID`.
  No gap: in the eval's audit.toml, under [equivalent], write ID = "REASON"."""


@dataclass
class AuditStatus:
    """An eval's last audit."""

    passed: bool
    stale: bool  # the eval has changed since
    caught: int
    mutants: int  # apart from those recorded as equivalent

    @classmethod
    def of(cls, record: AuditRecord, stale: bool) -> AuditStatus:
        return cls(not record.problems, stale, *record.catch)

    def __str__(self) -> str:
        mutants = f", caught {self.caught} of {count(self.mutants, 'mutant')}" * bool(self.mutants)
        return ("ok" if self.passed else "FAILED") + mutants + " (stale)" * self.stale


@dataclass
class EvalAudit(Report):
    record: AuditRecord

    def as_json(self) -> object:
        return self.record.model_dump()

    def __str__(self) -> str:
        record, facts = self.record, []
        if record.lazy:
            facts.append(f"{sum(each.verdict == 'caught' for each in record.lazy)} of {len(record.lazy)} lazy answers")
        if record.catch.of:
            facts.append(f"{record.catch.caught} of {count(record.catch.of, 'mutant')}")
        heading = f"{'FAILED' if record.problems else 'ok':<9}{record.eval}"
        heading += f": caught {' and '.join(facts)}" * bool(facts)
        details = (textwrap.indent(each, "      ").removeprefix("  ") for each in self._details())
        return printable("\n".join([heading, *details]))

    def _details(self) -> Iterator[str]:
        yield from (*self.record.problems, *self.record.notes)
        for lazy in self.record.lazy:
            if lazy.verdict not in ("caught", "passed"):
                yield f"{HEADINGS[lazy.verdict]} the lazy answer with {lazy.name}. {lazy.detail or ''}".strip()
        for each in self.record.mutants:
            about = f"{each.id}, {each.kind} in {each.place}:\n{each.diff}\n{each.detail or ''}".strip()
            if each.verdict == "caught" and each.equivalent:
                yield f"Recorded as equivalent, and yet it fails: {about}"
            elif each.verdict != "caught" and not each.equivalent:
                yield f"{HEADINGS[each.verdict]} {about}"


@dataclass
class SuiteAudit(Report):
    """Each catch is the number that were caught, and of how many."""

    suite: str
    evals: int
    failed: int
    mutants: Catch  # apart from those recorded as equivalent
    with_equivalent: Catch
    still_run: Catch  # of the first, those that do not just crash
    not_counted: int  # left to the judge, or with no grade

    @classmethod
    def of(cls, suite: str, records: Sequence[AuditRecord]) -> SuiteAudit:
        every: list[MutantCase] = [each for record in records for each in record.mutants]
        real = [each for each in every if not each.equivalent]
        catches = [Catch.among(part) for part in (real, every, [each for each in real if each.runs])]
        failed = sum(bool(record.problems) for record in records)
        return cls(suite, len(records), failed, catches[0], catches[1], catches[2], len(every) - catches[1].of)

    @property
    def row(self) -> list[object]:
        catches = (self.mutants, self.with_equivalent, self.still_run)
        shown = (f"{caught}/{of} {percent(caught / of)}%" if of else UNKNOWN for caught, of in catches)
        return [self.suite, self.evals, self.failed, *shown, self.not_counted]


@dataclass
class Audit(Report):
    cohort: str
    evals: list[EvalAudit]
    without_an_answer: list[str]
    fail_under: float | None = field(repr=False)
    suites: list[SuiteAudit] = field(init=False)
    total: SuiteAudit = field(init=False)

    def __post_init__(self) -> None:
        records = [each.record for each in self.evals]
        by_suite = grouped(records, lambda record: record.eval.partition("/")[0])
        self.suites, self.total = [SuiteAudit.of(*each) for each in by_suite.items()], SuiteAudit.of("all", records)
        self.exit_code = int(bool(self._failures))

    @property
    def _failures(self) -> list[str]:
        failures = (
            [some(failed)] if (failed := [each.record.eval for each in self.evals if each.record.problems]) else []
        )
        caught, of = self.total.mutants
        if self.fail_under and not of:
            failures.append("no mutant was graded, so nothing shows that --fail-under is met")
        elif self.fail_under and caught / of < self.fail_under:
            failures.append(f"{caught} of {of} mutants were caught, which is under {100 * self.fail_under:g}%")
        return failures

    @property
    def ending(self) -> str:
        header = ("suite", "evals", "failed", "mutants caught", "with equivalent", "that still run", "not counted")
        parts = [table(header, [each.row for each in self.suites + [self.total] * (len(self.suites) > 1)])]
        parts += [ADVICE] * (self.total.mutants.caught < self.total.mutants.of)
        if self.without_an_answer:
            parts.append(f"Not audited, for lack of a right answer: {some(self.without_an_answer)}.")
        verdict = (
            f"FAILED on {self.cohort}: {'; '.join(self._failures)}" if self.exit_code else f"passed on {self.cohort}"
        )
        return "\n" + "\n\n".join([*parts, f"The audit {verdict}."])

    def __str__(self) -> str:
        return "\n".join([*map(str, self.evals), self.ending])
