"""The export command."""

import sys
from argparse import Namespace
from collections.abc import Mapping, Sequence
from pathlib import Path

from cohortlab.collector import uncollected
from cohortlab.errors import LabError, disk_fault
from cohortlab.exports import BUILT_IN, leaderboard, render
from cohortlab.files import write_atomically
from cohortlab.history.database import open_history
from cohortlab.history.loading import read_run
from cohortlab.history.records import RunRecord
from cohortlab.lab.lab import Lab
from cohortlab.lab.root import find_root, results_folder
from cohortlab.notices import printable, say
from cohortlab.publishing import choosing
from cohortlab.report.scorecard import REHEARSAL, why_unfinished


@uncollected()
def export(args: Namespace) -> int:
    lab = Lab(find_root())  # which lets the lab's own exporters be imported
    name = args.format and (args.format if ":" in args.format else args.format.removesuffix(".json"))
    for_a_leaderboard = not name or name in BUILT_IN
    runs = _read_runs(lab.root, args.runs, for_a_leaderboard)
    texts = {each: render(each, runs) for each in ([name] if name else BUILT_IN)}
    if any(trial.rehearsal for run in runs.values() for trial in run.trials):
        say(REHEARSAL)
    if for_a_leaderboard:
        _account_for_trials(runs)
    for each, text in texts.items():
        if not name:
            _write((args.out or Path()) / f"{each}.json", text)
        elif args.out:
            _write(args.out, text)
        else:
            sys.stdout.write(printable(text) if sys.stdout.isatty() else text)
    return 0


def _read_runs(root: Path, wanted: Sequence[str], for_a_leaderboard: bool) -> dict[str, RunRecord]:
    """For a leaderboard, no unfinished run has a `finished_at`, which is how its rows come to be marked."""
    with open_history(root) as history:
        names = list(dict.fromkeys(history.run(name)["run"] for name in wanted))
        if not names:
            names = [choosing.newest_finished(history, measured=True)]
            say(f"Exporting {names[0]}.")
        if history.overlap(names):
            raise LabError("Some of these runs graded the same work, which would count twice. Name only one of them.")
        for name in names if for_a_leaderboard else ():
            choosing.refuse_a_replay(history, name)
        unfinished = {name: why_unfinished(run) for name in names if not (run := history.run(name))["finished"]}
    runs = {name: read_run(results_folder(root) / name / "results.json") for name in names}
    for name, why in unfinished.items():
        say(f"The run {name} is unfinished: {why}.")
        if for_a_leaderboard:
            runs[name] = runs[name].model_copy(update={"finished_at": None})
    return runs


def _account_for_trials(runs: Mapping[str, RunRecord]) -> None:
    """Refuses to put empty files in the place of a leaderboard's."""
    causes = leaderboard.left_out(runs)
    listed = ", ".join(f"{number:,} {cause}" for cause, number in causes.most_common())
    if causes.total() == sum(len(run.trials) for run in runs.values()):
        raise LabError(f"No trial can be exported ({listed or 'there is none'}). Name another run with --run.")
    if causes:
        say(f"Trials left out: {listed}.")


def _write(path: Path, text: str) -> None:
    try:
        write_atomically(path, text)
    except OSError as error:
        raise disk_fault(error) or LabError(f"{path}: {error.strerror}. Choose another place with --out.") from None
    say(f"Wrote {path}")
