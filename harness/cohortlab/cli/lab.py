"""The commands that make and show a lab."""

import shlex
from argparse import Namespace
from pathlib import Path
from typing import Any

from cohortlab.lab.evals import Eval
from cohortlab.lab.lab import Lab
from cohortlab.lab.root import find_root
from cohortlab.lab.scaffold import create_lab
from cohortlab.lab.suites import Suite
from cohortlab.notices import say
from cohortlab.report.text import show, show_json, table


def init(args: Namespace) -> int:
    create_lab(Path(args.folder))
    say(f"Made a lab. Try it, with no key and no spend:\n\n  cd {shlex.quote(args.folder)} && cohortlab run --rehearse")
    return 0


def list_lab(args: Namespace) -> int:
    lab = Lab(find_root())
    suites = [
        {
            "suite": suite.name,
            "description": suite.config.description,
            "experiments": list(suite.config.experiments),
            "contexts": list(suite.contexts),
            "cohorts": [name for name, cohort in lab.cohorts.items() if cohort.covers(suite.name)],
            "evals": [_describe(suite, each) for each in suite.evals],
            "benchmarks": [each.model_dump() for each in suite.config.benchmarks],
        }
        for suite in map(lab.suite, args.suites or lab.suites)
    ]
    if args.json:
        show_json(suites)
    else:
        show("\n\n".join(map(_render_suite, suites)))
    return 0


def _describe(suite: Suite, found: Eval) -> dict[str, Any]:
    from cohortlab.grading.checks import FunctionalCheck, JudgedCheck, StaticCheck
    from cohortlab.grading.graders import load_grader
    from cohortlab.running.proofs import was_proven

    grader = load_grader(suite, found)
    kinds = {"functional": FunctionalCheck, "static": StaticCheck, "judged": JudgedCheck}
    required = [check for check in grader.checks.values() if check.required]
    checks = {name: sum(isinstance(check, kind) for check in required) for name, kind in kinds.items()}
    return {
        "eval": found.id,
        "aliases": found.frontmatter.aliases,
        "category": found.category,
        "checks": checks | {"advisory": len(grader.checks) - len(required)},
        "answers": {"right": len(found.right_answers), "wrong": len(found.wrong_answers)},
        "proven": was_proven(grader.source.lab, grader),
    }


def _render_suite(suite: dict[str, Any]) -> str:
    facts = "; ".join(f"{key}: {', '.join(suite[key]) or 'none'}" for key in ("experiments", "contexts", "cohorts"))
    evals = [
        (
            each["eval"],
            ", ".join(each["aliases"]),
            ", ".join(f"{number} {kind}" for kind, number in each["checks"].items() if number),
            "yes" if each["proven"] else "no",
            ", ".join(f"{number} {kind}" for kind, number in each["answers"].items()),
        )
        for each in suite["evals"]
    ]
    parts = [
        f"{suite['suite']}: {suite['description']}\n{facts}",
        table(("eval", "aliases", "checks", "proven", "answers"), evals),
    ]
    if benchmarks := [(each["name"], each["relation"], each["url"] or "") for each in suite["benchmarks"]]:
        parts.append(table(("external benchmark", "relation", "address"), benchmarks))
    return "\n\n".join(parts)
