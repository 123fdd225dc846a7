"""The canary, and the doctor: a run's preflight, check by check, with the fix for each that fails."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from cohortlab.concurrency import run_to_end
from cohortlab.environments.builder import Builder, with_swaps
from cohortlab.errors import CohortlabError, LabError, Reason
from cohortlab.gateway.ledger import Budget
from cohortlab.grading.graders import load_grader
from cohortlab.lab.folder import LabFolder
from cohortlab.lab.root import results_folder
from cohortlab.notices import say
from cohortlab.options import CanaryOptions, DoctorOptions, RunOptions
from cohortlab.reporting import Reports
from cohortlab.reporting.lab import Diagnosis, EvalProof
from cohortlab.running import callers, preflight
from cohortlab.running.callers import Caller
from cohortlab.running.canary import Canary, Proof, Use
from cohortlab.running.first_contact import call_as_agent, call_directly
from cohortlab.running.plan import make_plan
from cohortlab.running.probe import Probe, probe_delivery
from cohortlab.sandbox.engine import Engine, connected
from cohortlab.text import count

LOOK_CLOSER = "`cohortlab run --rehearse --debug` keeps the agent's requests and its output."


class CanaryFailed(CohortlabError):
    exit_code = 1


def canary(lab: LabFolder, options: CanaryOptions) -> Reports[EvalProof]:
    cohort, evals = lab.select(options.cohort, options.suite, options.eval, options.where)
    suites = list(dict.fromkeys(lab.suite(eval_.suite) for eval_ in evals))
    proofs = [Proof(Use(load_grader(lab.suite(eval_.suite), eval_))) for eval_ in evals]
    builder = Builder(with_swaps(cohort, suites, options.with_))
    builder.check(builder.locks_for(suites))
    with connected(options.start_engine) as engine:
        prover = Canary(engine, lab, builder, options.concurrency, options.fresh)
        run_to_end(prover.prove(proofs, lambda proof: say(finding_of(proof))))
        result = Reports(map(finding_of, proofs))
        for suite in suites:
            if problems := run_to_end(prover.real_inventions(suite)):
                result.append(EvalProof(f"{suite.name}/suite.toml", "failed", False, problems, len(problems)))
                say("\n".join(problems))
    if red := [each.eval for each in result if each.problems]:
        result.exit_code, result.ending = 1, f"The canary is RED on {cohort.name}: {', '.join(red)}"
    elif proven := sum(proof.proven for proof in proofs):
        result.ending = (
            f"The canary is green on {cohort.name}: {count(proven, 'eval')} proven, {len(proofs) - proven} unproven."
        )
    else:
        result.ending = (
            f"The canary proved nothing on {cohort.name}. An eval needs a right answer, and a wrong one that it fails."
        )
    return result


def finding_of(proof: Proof) -> EvalProof:
    state: Any = "failed" if proof.problems else "ok" if proof.proves else "unproven"
    return EvalProof(proof.eval.key, state, proof.cached, proof.problems, len(proof.cells))


def doctor(lab: LabFolder, given: DoctorOptions) -> Reports[Diagnosis]:
    if given.live and given.rehearse:
        raise LabError("--live calls real providers, and --rehearse calls none. Leave one of them out.")
    result, plan, engine = Reports[Diagnosis](), None, None

    @contextlib.contextmanager
    def check(name: str) -> Iterator[list[str]]:
        diagnosis = Diagnosis(name, True, None, [])
        try:
            yield diagnosis.notes
        except CohortlabError as error:
            diagnosis.ok, diagnosis.fix, result.exit_code = False, str(error), result.exit_code or error.exit_code
        result.append(diagnosis)
        say(diagnosis)

    with check("lab files"):
        plan = make_plan(lab, RunOptions(**{name: value for name, value in vars(given).items() if name != "live"}))
    if plan:
        with check("locks"):
            preflight.check_locks(builder := Builder(plan.cohort), plan)
        plan_is_locked = result[-1].ok
        with check("keys") as notes:
            notes += callers.accounts_in_words(plan)
            callers.check_keys(plan)
        with check("prices"):
            callers.check_prices(plan)
        may_call = given.live and result[-1].ok and result[-2].ok
    with check("disk"):
        preflight.check_disk(results_folder(lab.root))
    with contextlib.ExitStack() as stack:
        with check("engine"):
            engine = stack.enter_context(connected(given.start_engine))
        if plan and engine and plan_is_locked:
            with check("canary"):
                proofs = list(map(Proof, dict.fromkeys(Use.of(cell.grader, cell.pins) for cell in plan.cells)))
                run_to_end(Canary(engine, lab, builder, given.concurrency).prove(proofs))
                if problems := [f"{proof.eval.key}: {problem}" for proof in proofs for problem in proof.problems]:
                    raise CanaryFailed(
                        "\n".join([*problems, "Mend the answer or the grader, and run `cohortlab canary`."])
                    )
            with check("delivery") as notes:
                _delivery(run_to_end(probe_delivery(engine, lab, builder, plan)), notes)
        budget = Budget(plan.budget if plan else 0)
        for caller in callers.one_for_each_model(plan) if plan and may_call else ():
            with check(f"live: {caller.settings.model} on {caller.account and caller.account.title}") as notes:
                notes.append(_contact(engine if plan_is_locked else None, lab, builder, caller, budget))
    return result


def _contact(engine: Engine | None, lab: LabFolder, builder: Builder, caller: Caller, budget: Budget) -> str:
    assert caller.account
    if not caller.account.provider.metered:
        return "Nothing was sent, since no budget could hold the request. Try it with one trial."
    if "embed" in str(caller.settings.model):
        return "Nothing was sent, since a model for embeddings calls no tool."
    if not caller.account.only_for:
        return run_to_end(call_directly(lab.variables, caller, budget))
    if not engine:
        raise CohortlabError(f"Only {caller.account.only_for} may use it, which needs the engine and the locks.")
    return run_to_end(call_as_agent(engine, lab, builder, caller))


def _delivery(probes: Sequence[Probe], notes: list[str]) -> None:
    problems = []
    for probe in probes:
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
            f"{probe.cell.experiment.agent} lists {', '.join(names)} by name alone, as it does for a customer, so the "
            "model never sees a description. Shorter descriptions or fewer skills may fit its list."
        )
    for name, why in delivery.withheld.items():
        yield f"the skill '{name}' is not listed: {why}."
    if delivery.state == "unconfirmed":
        yield "delivery is unconfirmed, as no first request can show all of it."
