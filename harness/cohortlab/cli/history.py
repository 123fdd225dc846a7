"""The commands that read results."""

import contextlib
import os
import re
import tomllib
from argparse import Namespace
from pathlib import Path

from cohortlab.analysis.lift import USUAL_BANDS, Bands
from cohortlab.cli.gates import apply_gates, check_gate_options, wants_gates
from cohortlab.collector import uncollected
from cohortlab.errors import LabError
from cohortlab.files import read_text
from cohortlab.history.database import open_history
from cohortlab.history.groups import group_rows
from cohortlab.history.scorecard import scorecard_of
from cohortlab.lab.root import find_root, results_folder
from cohortlab.report import status as statuses
from cohortlab.report.groups import irregular_runs, render_groups
from cohortlab.report.scorecard import REHEARSAL, progress_of, render_scorecard
from cohortlab.report.text import show, show_json


@uncollected()
def scorecard(args: Namespace) -> int:
    root = find_root()
    if args.all and args.runs:
        raise LabError("--all takes every measured run, so name none beside it.")
    if (args.all or len(args.runs) > 1) and wants_gates(args):
        raise LabError("A gate is for one run. Name just one.")
    check_gate_options(root, args)
    if args.all or args.bys or len(args.runs) > 1:
        names = _print_groups(root, args)
        return apply_gates(root, names[0], args) if wants_gates(args) else 0
    name = print_scorecard(root, next(iter(args.runs), None), args.json, args.baseline, bands_of(args), args.k)
    return apply_gates(root, name, args)


def bands_of(args: Namespace) -> Bands:
    given = getattr(args, "bands", None)
    return Bands(*given) if given else USUAL_BANDS


def print_scorecard(
    root: Path,
    name: str | None,
    as_json: bool,
    baseline: str | None = None,
    bands: Bands = USUAL_BANDS,
    k: int | None = None,
) -> str:
    """Returns the run's name."""
    with open_history(root) as history:
        card = scorecard_of(history, name, baseline, bands, k)
        if as_json:
            show_json(card)
        else:
            show(render_scorecard(history, card, declared_packages(root)))
    return str(card["run"]["run"])


def _print_groups(root: Path, args: Namespace) -> list[str]:
    """Returns the runs' names."""
    if args.baseline or args.bands:
        raise LabError("--baseline and --bands are for the lift, which the scorecard of one run shows, without --by.")
    by = list(dict.fromkeys(args.bys)) or ["run"]
    with open_history(root) as history:
        if args.all:
            runs = history.rows("FROM stored.runs WHERE run IN (SELECT run FROM measured) ORDER BY run")
        else:
            runs = [history.run(name) for name in args.runs or [None]]
        names = [run["run"] for run in runs]
        if "run" not in by and not args.all and history.overlap(names):
            raise LabError(
                "Some of these runs graded the same work, which would count twice. Add `--by run`, or use --all."
            )
        rows = group_rows(history, None if args.all else names, by, args.k)
        if args.all:
            notes = irregular_runs(history)
        else:
            notes = [f"{run['run']}: {progress_of(run)}." for run in runs if run["copy_of"] or not run["finished"]]
    notes += [f"{run['run']}: {note}" for run in runs for note in run["notes"] or ()]
    notes += [REHEARSAL] * any(row["rehearsal"] for row in rows)
    if args.json:
        show_json({"runs": [run["run"] for run in runs], "by": by, "groups": rows, "notes": notes})
    elif rows:
        show("\n".join([render_groups(by, rows), *notes]))
    else:
        show("There are no such trials." + " Rehearsals and replays are left out of --all." * args.all)
    return names


def declared_packages(root: Path) -> set[str]:
    """What the suites ask for by name. Old results stay readable when a suite is broken or gone."""
    names = set()
    for file in root.glob("evals/*/suite.toml"):
        with contextlib.suppress(LabError, ValueError, AttributeError, TypeError, IndexError):
            for specs in tomllib.loads(read_text(file)).get("packages", {}).values():
                names |= {re.findall(r"@?[\w./-]+", spec)[0].lower() for spec in specs}
    return names | {name.replace("_", "-") for name in names}


def status(args: Namespace) -> int:
    root = find_root()
    with open_history(root) as history:
        run = history.run(args.run)
        counts = statuses.outcomes(history, run["run"])
        results = Path(os.path.relpath(results_folder(root)))
        failures = statuses.failures(history, run["run"], results) if args.failed else []
    if args.json:
        show_json({"run": run, "outcomes": counts, **({"failed": failures} if args.failed else {})})
    else:
        show("\n\n".join([statuses.render_status(run, counts), *map(statuses.render_failure, failures)]))
    return 0
