"""The doctor command: a run's preflight, check by check, with the fix for each that fails."""

import contextlib
import textwrap
from argparse import Namespace
from collections.abc import Callable
from typing import TypeVar

from cohortlab.cli.run import selection_of
from cohortlab.environments.builder import Builder
from cohortlab.errors import CohortlabError
from cohortlab.lab.lab import Lab
from cohortlab.lab.root import find_root, results_folder
from cohortlab.report.text import show, show_json
from cohortlab.running import canary, layout, preflight
from cohortlab.running.plan import Plan, make_plan
from cohortlab.running.pool import run_to_end
from cohortlab.sandbox.engine import Engine, connected

T = TypeVar("T")


class CanaryFailed(CohortlabError):
    exit_code = 1


def doctor(args: Namespace) -> int:
    lab = Lab(find_root())
    problems: dict[str, CohortlabError | None] = {}

    def check(name: str, action: Callable[[], T]) -> T | None:
        result = problems[name] = None
        try:
            result = action()
        except CohortlabError as error:
            problems[name] = error
        if not args.json:
            show(
                f"FAILED  {name}\n{textwrap.indent(str(problems[name]), ' ' * 8)}"
                if problems[name]
                else f"ok      {name}"
            )
        return result

    with contextlib.ExitStack() as stack:
        plan = check("lab files", lambda: make_plan(lab, selection_of(args)))
        if plan:
            builder = Builder(plan.cohort)
            check("locks", lambda: layout.check_locks(builder, plan))
            check("keys", lambda: preflight.check_keys(plan, lab.variables))
            check("prices", lambda: preflight.check_prices(plan))
        check("disk", lambda: preflight.check_disk(results_folder(lab.root)))
        engine = check("engine", lambda: stack.enter_context(connected(args.start_engine)))
        if plan and engine and not problems["locks"]:
            check("canary", lambda: _canary(engine, lab, builder, plan, args.concurrency))
    if args.json:
        show_json([{"check": name, "ok": not error, "fix": error and str(error)} for name, error in problems.items()])
    return next((error.exit_code for error in problems.values() if error), 0)


def _canary(engine: Engine, lab: Lab, builder: Builder, plan: Plan, concurrency: int | None) -> None:
    proofs = canary.plan_proofs(lab, list(dict.fromkeys(cell.eval for cell in plan.cells)))
    run_to_end(canary.prove(engine, lab, builder, proofs, lambda proof: None, concurrency))
    if problems := [f"{proof.eval.key}: {problem}" for proof in proofs for problem in proof.problems]:
        raise CanaryFailed("\n".join([*problems, "Mend the answer or the grader, and run `cohortlab canary`."]))
