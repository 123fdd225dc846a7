"""The doctor command: a run's preflight, check by check, with the fix for each that fails."""

import contextlib
import textwrap
from argparse import Namespace
from collections.abc import Callable, Iterator
from typing import TypeVar

from cohortlab.cli.run import selection_of
from cohortlab.environments.builder import Builder
from cohortlab.errors import CohortlabError, Reason
from cohortlab.lab.lab import Lab
from cohortlab.lab.root import find_root, results_folder
from cohortlab.report.text import show, show_json
from cohortlab.running import canary, layout, preflight
from cohortlab.running.plan import Plan, make_plan
from cohortlab.running.pool import run_to_end
from cohortlab.running.probe import Probe, probe_delivery
from cohortlab.sandbox.engine import Engine, connected

T = TypeVar("T")
LOOK_CLOSER = "`cohortlab run --rehearse --debug` keeps the agent's requests and its output."


class CanaryFailed(CohortlabError):
    exit_code = 1


def doctor(args: Namespace) -> int:
    lab = Lab(find_root())
    problems: dict[str, CohortlabError | None] = {}
    notes: dict[str, list[str]] = {}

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
            for note in notes.get(name, ()):
                show(textwrap.indent(note, " " * 8))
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
            said = notes["delivery"] = []
            check("delivery", lambda: _delivery(engine, lab, builder, plan, args.concurrency, said))
    if args.json:
        show_json(
            [
                {"check": name, "ok": not error, "fix": error and str(error), "notes": notes.get(name, [])}
                for name, error in problems.items()
            ]
        )
    return next((error.exit_code for error in problems.values() if error), 0)


def _canary(engine: Engine, lab: Lab, builder: Builder, plan: Plan, concurrency: int | None) -> None:
    pairs = {(cell.eval, frozenset(cell.pins.items())): cell for cell in plan.cells}
    proofs = [canary.plan_proof(cell.grader, cell.pins) for cell in pairs.values()]
    run_to_end(canary.prove(engine, lab, builder, proofs, lambda proof: None, concurrency))
    if problems := [f"{proof.eval.key}: {problem}" for proof in proofs for problem in proof.problems]:
        raise CanaryFailed("\n".join([*problems, "Mend the answer or the grader, and run `cohortlab canary`."]))


def _delivery(
    engine: Engine, lab: Lab, builder: Builder, plan: Plan, concurrency: int | None, notes: list[str]
) -> None:
    problems = []
    for probe in run_to_end(probe_delivery(engine, builder, plan, lab.variables, concurrency)):
        arm = f"{probe.cell.suite.name}, {probe.cell.name}, {probe.cell.context}"
        if probe.fault:
            problems.append(f"{arm}: {str(probe.fault).rstrip('.')}. {_fix(probe)}".strip())
        else:
            notes += [f"{arm}: {remark}" for remark in _remarks(probe)]
    if problems:
        raise CohortlabError("\n".join([*problems, LOOK_CLOSER]))


def _fix(probe: Probe) -> str:
    """A skill's fault names its own."""
    assert probe.fault
    if probe.fault.reason == Reason.CONTAMINATED:
        return f"Take it out of the starting files of {probe.cell.eval.key}, or out of the suite's image."
    if "MCP server 'plugin_" in str(probe.fault):
        return "Mend the plugin's server. If it is hosted, add its host to the experiment's `allow_hosts`."
    if "MCP server" in str(probe.fault):
        return f"Mend the server's `command` or `url` in {probe.cell.suite.file}."
    return ""


def _remarks(probe: Probe) -> Iterator[str]:
    delivery = probe.delivery
    if names := delivery.listed_by_name:
        yield (
            f"{probe.cell.experiment.agent} lists {', '.join(names)} by name alone, for a customer too, so the model "
            "never sees a description. Shorter descriptions or fewer skills may fit its list."
        )
    for name, why in delivery.withheld.items():
        yield f"the skill '{name}' is not listed: {why}."
    if delivery.state == "unconfirmed":
        yield "delivery is unconfirmed, as no first request can show all of it."
