"""The new command."""

import os
import re
import shutil
from argparse import Namespace

from cohortlab.cli.canary import render_proof
from cohortlab.environments.builder import Builder
from cohortlab.environments.identify import identify
from cohortlab.errors import LabError
from cohortlab.files import write_atomically
from cohortlab.lab.additions import cover, write_eval, write_suite
from cohortlab.lab.lab import Lab
from cohortlab.lab.parsing import validate
from cohortlab.lab.private import PackageSource
from cohortlab.lab.root import find_root
from cohortlab.notices import say
from cohortlab.report.text import show
from cohortlab.running.canary import Proof, plan_proofs, prove
from cohortlab.running.pool import run_to_end
from cohortlab.sandbox.engine import Engine, connected


def new(args: Namespace) -> int:
    lab = Lab(find_root())
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]*(/[A-Za-z0-9][\w.-]*)*", args.name, re.ASCII):
        raise LabError(f"'{args.name}' is not SUITE or SUITE/ID. Use letters, digits and . _ -")
    suite, _, name = args.name.partition("/")
    if bool(name) == bool(args.package) or (args.index and name) or (args.username and not args.index):
        raise LabError("Write `cohortlab new SUITE --package SPEC [--index URL]`, or `cohortlab new SUITE/ID`.")
    if not name:
        return _new_suite(lab, args)
    folder = os.path.relpath(write_eval(lab.suite(suite), name))
    say(
        f"Made {folder}. Put your own task, checks and answers in it, and run:\n\n  cohortlab canary --eval {args.name}"
    )
    return 0


def _new_suite(lab: Lab, args: Namespace) -> int:
    """If its package cannot be installed, the lab is left as it was."""
    if (folder := lab.root / "evals" / args.name).exists():
        raise LabError(f"{folder} exists already. Add an eval to it with `cohortlab new {args.name}/ID`.")
    kind, requirement, source = identify(args.package)
    if args.index:
        if source:
            raise LabError("With --index, --package is the package's name.")
        source = _index_source(lab, args)
    newest = next(iter(lab.pinned_cohorts()), None) or lab.cohort(None)
    cohorts = [newest, *(cohort for cohort in lab.cohorts.values() if cohort.floats)]
    before = {cohort.file: cohort.file.read_bytes() for cohort in cohorts}
    with connected(args.start_engine) as engine:
        try:
            write_suite(folder, kind, requirement, source)
            for cohort in cohorts:
                cover(cohort, args.name)
            proof = run_to_end(_lock_and_prove(engine, Lab(lab.root), newest.name, args.name))
        except BaseException:
            for made in (folder, newest.folder / "locks/suites" / args.name):
                shutil.rmtree(made, ignore_errors=True)
            for file, text in before.items():
                write_atomically(file, text)
            raise
    show(render_proof(proof))
    say(f"Made {os.path.relpath(folder)} on {newest.name}. The canary is {'RED' if proof.problems else 'green'}.")
    say(f"Try it, with no key and no spend:\n\n  cohortlab run --suite {args.name} --context cold,skill --rehearse")
    return 1 if proof.problems else 0


def _index_source(lab: Lab, args: Namespace) -> PackageSource:
    variable = re.sub(r"\W", "_", f"{args.name.upper()}_INDEX_TOKEN")
    fields = {"index": args.index, **({"username": args.username} if args.username else {})}
    if args.username or variable in lab.variables:
        fields["password"] = f"${{{variable}}}"
    else:
        say(f"{variable} is not set, so the index gets no login.")
    return validate("--index", PackageSource, fields)


async def _lock_and_prove(engine: Engine, lab: Lab, cohort: str, name: str) -> Proof:
    suite, builder = lab.suite(name), Builder(lab.cohort(cohort, [name]))
    await builder.relock(engine, builder.locks_for([suite]), refresh=False)
    (proof,) = plan_proofs(lab, suite.evals)
    await prove(engine, lab, builder, [proof], lambda proof: None)
    return proof
