"""A lab's suites and evals, as they are on disk."""

from collections import Counter
from collections.abc import Sequence

from cohortlab.grading.graders import Grader, load_grader
from cohortlab.lab.folder import LabFolder
from cohortlab.lab.suites import Suite
from cohortlab.reporting.lab import EvalListing, SuiteListing, Suites
from cohortlab.running.proofs import was_proven


def list_suites(lab: LabFolder, names: Sequence[str]) -> Suites:
    return Suites(_list_suite(lab, lab.suite(name)) for name in names or lab.suites)


def _list_suite(lab: LabFolder, suite: Suite) -> SuiteListing:
    cohorts = [name for name, cohort in lab.cohorts.items() if cohort.covers(suite.name)]
    names = (list(suite.config.experiments), list(suite.contexts), cohorts)
    evals = [_list_eval(load_grader(suite, eval_)) for eval_ in suite.evals]
    benchmarks = [each.model_dump() for each in suite.config.benchmarks]
    return SuiteListing(suite.name, suite.config.description, *names, evals, benchmarks)


def _list_eval(grader: Grader) -> EvalListing:
    eval_, checks = grader.eval, dict.fromkeys(("functional", "static", "judged", "advisory"), 0)
    checks |= Counter(check.kind if check.required else "advisory" for check in grader.checks.values())
    answers = {"right": len(eval_.right_answers), "wrong": len(eval_.wrong_answers)}
    proven = was_proven(grader.source.lab, grader)
    return EvalListing(eval_.id, eval_.frontmatter.aliases, eval_.category, checks, answers, proven)
