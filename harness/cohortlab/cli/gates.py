"""The options that make a command a CI gate. The parser loads this module, so it imports little until it is used."""

import argparse
import os
from pathlib import Path

from cohortlab.errors import LabError, Reason
from cohortlab.notices import say


def _share(text: str) -> float:
    if not 0 <= (value := float(text)) <= 1:
        raise argparse.ArgumentTypeError("is a pass rate from 0 to 1, such as 0.8")
    return value


_share.__name__ = "pass rate"


def add_gate_options(parser: argparse.ArgumentParser) -> None:
    """Adds --fail-under, --against, --junit and --summary."""
    group = parser.add_argument_group("gates, for CI")
    group.add_argument("--fail-under", type=_share, metavar="RATE", help="exit 1 under this pass rate, from 0 to 1")
    group.add_argument("--against", metavar="RUN", help="exit 1 on a drop from that run that is beyond noise")
    group.add_argument("--junit", type=Path, metavar="FILE", help="write the gates and the trials as JUnit XML")
    group.add_argument("--summary", type=Path, metavar="FILE", help="write the gates and the scorecard as Markdown")


def wants_gates(args: argparse.Namespace) -> bool:
    return any(value is not None for value in (args.fail_under, args.against, args.junit, args.summary))


def check_gate_options(root: Path, args: argparse.Namespace) -> None:
    """Raises LabError for what would otherwise fail only after the run's money is spent."""
    if args.against is not None:
        from cohortlab.history.comparison import StoredRun

        earlier = StoredRun.named(root, args.against).record
        if not any(trial.outcome in ("pass", "fail") for trial in earlier.trials):
            raise LabError(f"--against: the run {args.against} has no graded trial. Name another.")
    for option, path in (("--junit", args.junit), ("--summary", args.summary)):
        if path:
            nearest = next(each for each in (path, *path.absolute().parents) if os.path.exists(each))
            if nearest.is_dir() == (nearest == path) or not os.access(nearest, os.W_OK):
                raise LabError(f"{option}: cannot write a file at {path}. Choose another path.")


def apply_gates(root: Path, run_name: str, args: argparse.Namespace) -> int:
    """Says on stderr what each gate found, and writes the files asked for. Returns the exit code."""
    if not wants_gates(args):
        return 0
    from cohortlab.cli.history import bands_of
    from cohortlab.history.comparison import StoredRun
    from cohortlab.history.database import open_history
    from cohortlab.history.scorecard import scorecard_of
    from cohortlab.policy import exit_code
    from cohortlab.report.gates import drop_gate, floor_gate, junit, summary

    stored = StoredRun.named(root, run_name)
    trials = stored.record.trials
    gates = [] if args.fail_under is None else [floor_gate(stored.record, args.fail_under)]
    if args.against == run_name:
        raise LabError(f"--against: {run_name} is the run being gated. Name an earlier one.")
    if args.against is not None:
        gates.append(drop_gate(StoredRun.named(root, args.against), stored))
    for gate in gates:
        say(f"Gate {gate.name}: {gate.status}. {gate.message}")
    with open_history(root, quiet=True) as history:
        run = history.run(run_name)
        if args.junit:
            _write(args.junit, junit(run, trials, gates))
        if args.summary:
            card = scorecard_of(history, run_name, getattr(args, "baseline", None), bands_of(args))
            _write(args.summary, summary(card, gates).encode())
    if any(gate.status == "failed" for gate in gates):
        return 1
    reasons = {trial.reason for trial in trials if trial.reason}
    if not run["finished"]:
        reasons.add(Reason.INTERRUPTED)
    if gates and reasons:
        say(f"The run {run_name} is incomplete, so the gates saw only a part of it.")
        return exit_code(reasons)
    return 0


def _write(path: Path, data: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    except OSError as error:
        raise LabError(f"{path}: {error.strerror}.") from None
