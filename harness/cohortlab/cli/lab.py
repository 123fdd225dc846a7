"""The commands that make and show a lab."""

import shlex
from argparse import Namespace
from pathlib import Path
from typing import Any

from cohortlab.lab.lab import Lab
from cohortlab.lab.root import find_root
from cohortlab.lab.scaffold import create_lab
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
            "evals": [
                {"eval": each.id, "aliases": each.frontmatter.aliases, "category": each.category, "proven": each.proven}
                for each in suite.evals
            ],
        }
        for suite in map(lab.suite, args.suites or lab.suites)
    ]
    if args.json:
        show_json(suites)
    else:
        show("\n\n".join(map(_render_suite, suites)))
    return 0


def _render_suite(suite: dict[str, Any]) -> str:
    rows = [(each["eval"], ", ".join(each["aliases"]), "yes" if each["proven"] else "no") for each in suite["evals"]]
    facts = "; ".join(f"{key}: {', '.join(suite[key]) or 'none'}" for key in ("experiments", "contexts", "cohorts"))
    return f"{suite['suite']}: {suite['description']}\n{facts}\n\n{table(('eval', 'aliases', 'proven'), rows)}"
