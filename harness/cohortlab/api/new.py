"""Adding a suite or an eval to a lab."""

import os
import re
import shutil
from pathlib import Path

from cohortlab.api.doctor import finding_of
from cohortlab.concurrency import run_to_end
from cohortlab.environments.builder import Builder
from cohortlab.environments.ecosystems import ecosystem
from cohortlab.environments.sources import identify
from cohortlab.errors import LabError
from cohortlab.files import write_atomically
from cohortlab.grading.graders import load_grader
from cohortlab.lab.folder import LabFolder
from cohortlab.lab.packages import ECOSYSTEMS, PackageSource
from cohortlab.lab.parsing import validate
from cohortlab.lab.scaffold import cover, write_eval, write_suite
from cohortlab.lab.suites import RUNTIMES
from cohortlab.notices import say
from cohortlab.options import NewOptions
from cohortlab.reporting.lab import EvalProof
from cohortlab.running.canary import Canary, Proof, Use
from cohortlab.sandbox.engine import Engine, connected


def new(lab: LabFolder, options: NewOptions) -> EvalProof | Path:
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]*(/[A-Za-z0-9][\w.-]*)*", options.name, re.ASCII):
        raise LabError(f"'{options.name}' is not SUITE or SUITE/ID. Use letters, digits and . _ -")
    suite, _, name = options.name.partition("/")
    if bool(name) == bool(options.package) or (options.index and name) or (options.username and not options.index):
        raise LabError("Write `cohortlab new SUITE --package SPEC [--index URL]`, or `cohortlab new SUITE/ID`.")
    if not name:
        return _new_suite(lab, options)
    kind = RUNTIMES.get((owner := lab.suite(suite)).config.runtime, "python")
    folder = os.path.relpath(made := write_eval(owner, name, ECOSYSTEMS[kind].runtime, ecosystem(kind).examples))
    next_step = f"cohortlab canary --eval {options.name}"
    say(f"Made {folder}. Put your own task, checks and answers in it, and run:\n\n  {next_step}")
    return made


def _new_suite(lab: LabFolder, options: NewOptions) -> EvalProof:
    """If its package cannot be installed, the lab is left as it was."""
    if (folder := lab.root / "evals" / options.name).exists():
        raise LabError(f"{folder} exists already. Add an eval to it with `cohortlab new {options.name}/ID`.")
    kind, requirement, source = identify(str(options.package))
    if options.index:
        if source:
            raise LabError("With --index, --package is the package's name.")
        source = _index_source(lab, options)
    newest = next(iter(lab.pinned_cohorts()), None) or lab.cohort(None)
    cohorts = [newest, *(cohort for cohort in lab.cohorts.values() if cohort.floats)]
    own, before = ecosystem(kind), {cohort.file: cohort.file.read_bytes() for cohort in cohorts}
    with connected(options.start_engine) as engine:
        try:
            write_suite(folder, kind, own.name_in(requirement), requirement, source, own.examples)
            for cohort in cohorts:
                cover(cohort, options.name)
            proof = run_to_end(_lock_and_prove(engine, LabFolder(lab.root), newest.name, options.name))
        except BaseException:
            for made in (folder, newest.folder / "locks/suites" / options.name):
                shutil.rmtree(made, ignore_errors=True)
            for file, text in before.items():
                write_atomically(file, text)
            raise
    proof.exit_code = 1 if proof.problems else 0
    proof.remarks = [
        f"Made {os.path.relpath(folder)} on {newest.name}. The canary is {'RED' if proof.problems else 'green'}.",
        f"Try it, with no key and no spend:\n\n  cohortlab run --suite {options.name} --context cold,skill --rehearse",
    ]
    return proof


def _index_source(lab: LabFolder, options: NewOptions) -> PackageSource:
    variable = re.sub(r"\W", "_", f"{options.name.upper()}_INDEX_TOKEN")
    fields = {"index": options.index, **({"username": options.username} if options.username else {})}
    if options.username or variable in lab.variables:
        fields["password"] = f"${{{variable}}}"
    else:
        say(f"{variable} is not set, so the index gets no login.")
    return validate("--index", PackageSource, fields)


async def _lock_and_prove(engine: Engine, lab: LabFolder, cohort: str, name: str) -> EvalProof:
    suite, builder = lab.suite(name), Builder(lab.cohort(cohort, [name]))
    await builder.relock(engine, builder.locks_for([suite]), refresh=False)
    await Canary(engine, lab, builder).prove([proof := Proof(Use(load_grader(suite, *suite.evals)))])
    return finding_of(proof)
