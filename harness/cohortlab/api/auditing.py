"""Auditing graders, and keeping a mutant as a wrong answer."""

import os
from collections.abc import Sequence
from pathlib import Path

from cohortlab.concurrency import run_to_end
from cohortlab.environments.builder import Builder
from cohortlab.errors import LabError, naming_the_file
from cohortlab.files import as_tree, write_tree
from cohortlab.grading.graders import load_grader
from cohortlab.lab.evals import Eval
from cohortlab.lab.folder import LabFolder
from cohortlab.notices import say
from cohortlab.options import AuditOptions
from cohortlab.reporting.audit import Audit, EvalAudit
from cohortlab.results.audits import AuditRecord
from cohortlab.sandbox.engine import connected
from cohortlab.studies import audit as study
from cohortlab.studies.audit.mutants import mutants_of
from cohortlab.text import printable, some


def audit(lab: LabFolder, options: AuditOptions) -> Audit | list[Path]:
    cohort, selected = lab.select(options.cohort, options.suite, options.eval, options.where)
    if not (evals := [eval_ for eval_ in selected if eval_.right_answers]):
        raise LabError(f"An audit starts from a right answer. Add answer/ to {some([each.key for each in selected])}.")
    if options.keep:
        return [_keep(evals, mutant) for mutant in options.keep]
    graders = [load_grader(lab.suite(eval_.suite), eval_) for eval_ in evals if eval_.audit]  # a bad file shows now
    builder, found = Builder(cohort), dict[str, EvalAudit]()
    builder.check(builder.locks_for(dict.fromkeys(grader.suite for grader in graders)))

    def report(record: AuditRecord) -> None:
        say(found.setdefault(record.eval, EvalAudit(record)))

    with connected(options.start_engine) as engine:
        run_to_end(study.audit(engine, lab, builder, graders, options, report))
    left_out = [eval_.key for eval_ in selected if not eval_.right_answers]
    return Audit(cohort.name, [found[eval_.key] for eval_ in evals], left_out, options.fail_under)


def _keep(evals: Sequence[Eval], name: str) -> Path:
    found = [(eval_, each) for eval_ in evals for each in mutants_of(eval_, eval_.right_answers[0]) if each.id == name]
    if not found:
        raise LabError(f"--keep: no answer has the mutant '{name}'. Its line may have changed; audit the eval again.")
    (eval_, mutant), *others = found
    if others:
        raise LabError(f"--keep: {some([each.key for each, _ in found])} all have the mutant {name}. Add --eval.")
    if (folder := eval_.folder / "wrong" / mutant.answer.name).exists():
        raise LabError(f"{folder} exists already.")
    about = printable(f"The right answer, with {mutant.edit.kind} in {mutant.source.place}:\n{mutant.diff}")
    expectation = "".join(f"# {line}\n" for line in about.splitlines()) + "fails = []\n"
    with naming_the_file(folder):
        write_tree(folder, {**mutant.answer.as_folder(), **as_tree({"expect.toml": expectation})}, links=True)
    say(f"Made {os.path.relpath(folder)}. The canary is red until the grader fails it.")
    return folder
