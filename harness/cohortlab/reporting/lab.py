"""What the commands that look at a lab's own files find: `list`, `canary` and `doctor`."""

import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from cohortlab.grading.graders import Grader, load_grader
from cohortlab.lab.folder import LabFolder
from cohortlab.lab.suites import Suite
from cohortlab.reporting import Report, Reports
from cohortlab.reporting.audit import AuditStatus
from cohortlab.results.audits import AuditRecord
from cohortlab.running.proofs import audited_content, was_proven
from cohortlab.text import count, printable, table


@dataclass
class EvalListing(Report):
    eval: str
    aliases: Sequence[str]
    category: str | None
    checks: dict[str, int]  # the required ones by kind, and the advisory ones
    answers: dict[str, int]
    proven: bool
    audit: AuditStatus | None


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
            proven = "yes" if each.proven else "no"
            rows.append((each.eval, ", ".join(each.aliases), checks, proven, answers, each.audit or "none"))
        parts = [
            f"{self.suite}: {self.description}\n{facts}",
            table(("eval", "aliases", "checks", "proven", "answers", "audit"), rows),
        ]
        if benchmarks := [(each["name"], each["relation"], each["url"] or "") for each in self.benchmarks]:
            parts.append(table(("external benchmark", "relation", "address"), benchmarks))
        return "\n\n".join(parts) + "\n"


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


def list_suites(lab: LabFolder, names: Sequence[str]) -> Reports[SuiteListing]:
    return Reports(_list_suite(lab, lab.suite(name)) for name in names or lab.suites)


def _list_suite(lab: LabFolder, suite: Suite) -> SuiteListing:
    cohorts = [name for name, cohort in lab.cohorts.items() if cohort.covers(suite.name)]
    names = (list(suite.config.experiments), list(suite.contexts), cohorts)
    evals = [_list_eval(load_grader(suite, eval_)) for eval_ in suite.evals]
    benchmarks = [each.model_dump() for each in suite.config.benchmarks]
    return SuiteListing(suite.name, suite.config.description, *names, evals, benchmarks)


def _list_eval(grader: Grader) -> EvalListing:
    eval_, checks = grader.eval, dict.fromkeys(("functional", "static", "judged", "advisory"), 0)
    checks |= Counter(check.kind if check.required else "advisory" for check in grader.checks.values())
    answers = {"right": len(eval_.right_answers), "wrong": len(eval_.wrong_answers)}
    proven = was_proven(grader.source.lab, grader)
    record = AuditRecord.load(grader.source.lab, eval_.key)
    audit = AuditStatus.of(record, stale=record.content_hash != audited_content(grader)) if record else None
    return EvalListing(eval_.id, eval_.frontmatter.aliases, eval_.category, checks, answers, proven, audit)
