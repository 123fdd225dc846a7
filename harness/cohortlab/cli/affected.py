"""The affected command: what a pull request needs to run, and which run to hold it against."""

import functools
import subprocess
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from cohortlab.errors import LabError
from cohortlab.history.database import open_history
from cohortlab.lab.evals import Eval
from cohortlab.lab.lab import Lab
from cohortlab.lab.root import find_root
from cohortlab.publishing.choosing import principal_runs
from cohortlab.report.text import show, show_json
from cohortlab.running.plan import make_plan
from cohortlab.running.selection import Selection

UNDER_EVERY_EVAL = ("cohorts", "evals/presets.toml", "harness", "images")


def affected(args: Namespace) -> int:
    lab = Lab(find_root())
    evals = sorted({found.key for path in _changed(lab.root, args.since) for found in _reached(lab, path)})
    with open_history(lab.root) as history:
        runs = [run for run in principal_runs(history) if not run["scripted"] and run["cohort"] not in (None, "latest")]
    shared = [len({*(run["evals"] or ())}.intersection(evals)) for run in runs]
    against = runs[shared.index(max(shared))]["run"] if any(shared) else None  # the newest that covers the most
    if args.json:
        show_json({"evals": evals, "against": against})
    elif evals:
        show("\n".join(evals))
    return 0


def _changed(root: Path, since: str) -> list[Path]:
    argv = ["git", "diff", "--name-only", "--no-renames", "--relative", "-z", "--merge-base", "--end-of-options", since]
    done = subprocess.run([*argv, "--"], cwd=root, capture_output=True, text=True, errors="surrogateescape")
    if done.returncode:
        raise LabError(f"git cannot compare the lab with '{since}': {done.stderr.partition(chr(10))[0]}")
    return [root / name for name in done.stdout.split("\0") if name]


def _reached(lab: Lab, path: Path) -> Sequence[Eval]:
    """An eval's own file reaches that eval, a suite's reaches the suite, and the rest reach the matrix or nothing."""
    for suite in lab.suites.values():
        if path.is_relative_to(suite.folder):
            return [found for found in suite.evals if path.is_relative_to(found.folder)] or suite.evals
    if any(path.is_relative_to(lab.root / name) for name in UNDER_EVERY_EVAL):
        return _matrix(lab)
    return []


@functools.cache
def _matrix(lab: Lab) -> list[Eval]:
    return [cell.eval for cell in make_plan(lab, Selection()).cells]
