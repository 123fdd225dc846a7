"""The publish command."""

from argparse import Namespace
from pathlib import Path

from cohortlab.cli.history import declared_packages
from cohortlab.collector import uncollected
from cohortlab.errors import LabError
from cohortlab.history.database import History, open_history
from cohortlab.lab.root import find_root
from cohortlab.notices import say
from cohortlab.publishing import choosing, documents
from cohortlab.publishing.summary import Summary


def summarise(history: History, root: Path, run: str) -> Summary:
    return Summary.of(history, root, run, frozenset(declared_packages(root)))


@uncollected()
def publish(args: Namespace) -> int:
    root = find_root()
    with open_history(root) as history:
        summary = summarise(history, root, args.run or choosing.newest_finished(history, not args.allow_rehearsal))
        choosing.refuse_a_replay(history, summary.name)
    if summary.rehearsal and not args.allow_rehearsal:
        raise LabError(
            f"The run {summary.name} is a rehearsal, which measures no model. Name a real one with --run, or add "
            "--allow-rehearsal to publish it marked as one."
        )
    if not summary.card["total"]["n"]:
        raise LabError(f"The run {summary.name} has no graded trial, so there is no result. Name another with --run.")
    marked = "" if summary.card["run"]["finished"] else ", marked as unfinished"
    say(f"Published {summary.name}{marked}: {', '.join(documents.publish(root, summary))}")
    return 0
