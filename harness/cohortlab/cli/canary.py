"""The canary command."""

import textwrap
from argparse import Namespace

from cohortlab.environments.builder import Builder
from cohortlab.environments.swaps import with_swaps
from cohortlab.lab.lab import Lab
from cohortlab.lab.root import find_root
from cohortlab.notices import say
from cohortlab.report.text import count, show, show_json
from cohortlab.running.canary import Proof, plan_proofs, prove, real_inventions
from cohortlab.running.pool import run_to_end
from cohortlab.sandbox.engine import connected


def canary(args: Namespace) -> int:
    lab = Lab(find_root())
    cohort, evals = lab.select(args.cohort, args.suites, args.evals, args.filters)
    suites = list(dict.fromkeys(lab.suite(found.suite) for found in evals))
    proofs, builder = plan_proofs(lab, evals), Builder(with_swaps(cohort, suites, args.swaps))
    builder.check(builder.locks_for(suites))
    report = (lambda proof: None) if args.json else (lambda proof: show(render_proof(proof)))
    with connected(args.start_engine) as engine:
        run_to_end(prove(engine, lab, builder, proofs, report, args.concurrency, args.fresh))
        inventions = {each.name: run_to_end(real_inventions(engine, lab, builder, each, args.fresh)) for each in suites}
    rows = [
        {"eval": each.eval.key, "state": _state(each), "cached": each.cached, "problems": each.problems}
        for each in proofs
    ]
    for suite, problems in inventions.items():
        if problems:
            rows.append({"eval": f"{suite}/suite.toml", "state": "failed", "cached": False, "problems": problems})
            say("\n".join(problems))
    red = [str(row["eval"]) for row in rows if row["problems"]]
    if args.json:
        show_json(rows)
    elif red:
        show(f"The canary is RED on {cohort.name}: {', '.join(red)}")
    elif proven := sum(proof.proven for proof in proofs):
        show(f"The canary is green on {cohort.name}: {count(proven, 'eval')} proven, {len(proofs) - proven} unproven.")
    else:
        show(
            f"The canary proved nothing on {cohort.name}. An eval needs a right answer, and a wrong one that it fails."
        )
    return 1 if red else 0


def _state(proof: Proof) -> str:
    return "failed" if proof.problems else "ok" if proof.proves else "unproven"


def render_proof(proof: Proof) -> str:
    note = "unchanged" if proof.cached else count(len(proof.cells), "case")
    problems = (textwrap.indent(problem, "      ").removeprefix("  ") for problem in proof.problems)
    return "\n".join([f"{_state(proof):<9}{proof.eval.key} ({note})", *problems])
