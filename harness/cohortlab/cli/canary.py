"""The canary command."""

import textwrap
from argparse import Namespace

from cohortlab.environments.builder import Builder
from cohortlab.lab.lab import Lab
from cohortlab.lab.root import find_root
from cohortlab.report.text import count, show, show_json
from cohortlab.running.canary import Proof, plan_proofs, prove
from cohortlab.running.pool import run_to_end
from cohortlab.sandbox.engine import connected


def canary(args: Namespace) -> int:
    lab = Lab(find_root())
    cohort, evals = lab.select(args.cohort, args.suites, args.evals)
    proofs, builder = plan_proofs(lab, evals), Builder(cohort)
    builder.check(builder.locks_for(lab.suite(found.suite) for found in evals))
    report = (lambda proof: None) if args.json else (lambda proof: show(render_proof(proof)))
    with connected(args.start_engine) as engine:
        run_to_end(prove(engine, lab, builder, proofs, report, args.concurrency, args.fresh))
    red = [proof.eval.key for proof in proofs if proof.problems]
    if args.json:
        show_json(
            [
                {"eval": each.eval.key, "state": _state(each), "cached": each.cached, "problems": each.problems}
                for each in proofs
            ]
        )
    elif red:
        show(f"The canary is RED on {cohort.name}: {', '.join(red)}")
    else:
        proven = sum(proof.eval.proven for proof in proofs)
        show(f"The canary is green on {cohort.name}: {count(proven, 'eval')} proven, {len(proofs) - proven} unproven.")
    return 1 if red else 0


def _state(proof: Proof) -> str:
    return "failed" if proof.problems else "ok" if proof.eval.proven else "unproven"


def render_proof(proof: Proof) -> str:
    note = "unchanged" if proof.cached else count(len(proof.cells), "case")
    problems = (textwrap.indent(problem, "      ").removeprefix("  ") for problem in proof.problems)
    return "\n".join([f"{_state(proof):<9}{proof.eval.key} ({note})", *problems])
