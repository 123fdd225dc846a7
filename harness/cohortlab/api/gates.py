"""The options that make a command a CI gate."""

import os
from pathlib import Path

from cohortlab.errors import LabError, Reason
from cohortlab.history.comparison import stored_run
from cohortlab.history.scorecard import Scorecard
from cohortlab.options import Gates
from cohortlab.policy import exit_code
from cohortlab.reporting import Gated
from cohortlab.reporting.gates import drop_gate, floor_gate, junit, summary
from cohortlab.results.run_folder import RunFolder


def check_gate_options(root: Path, options: Gates) -> None:
    """Raises LabError for what would otherwise fail only after the run's money is spent."""
    if options.against and not any(trial.is_graded for trial in stored_run(root, options.against).record.trials):
        raise LabError(f"--against: the run {options.against} has no graded trial. Name another.")
    for option, name in (("--junit", options.junit), ("--summary", options.summary)):
        if path := name and Path(name):
            nearest = next(each for each in (path, *path.absolute().parents) if os.path.exists(each))
            if nearest.is_dir() == (nearest == path) or not os.access(nearest, os.W_OK):
                raise LabError(f"{option}: cannot write a file at {path}. Choose another path.")


def apply_gates(root: Path, card: Scorecard, options: Gates, result: Gated) -> None:
    """Write the files that are asked for, and add to the result what the gates found. Their exit code comes first."""
    stored = RunFolder(root, card.run["run"])
    gates = [] if options.fail_under is None else [floor_gate(stored.record, options.fail_under)]
    if options.against == stored.name:
        raise LabError(f"--against: {stored.name} is the run being gated. Name an earlier one.")
    if options.against:
        gates.append(drop_gate(stored_run(root, options.against), stored))
    remarks = [f"Gate {gate.name}: {gate.status}. {gate.message}" for gate in gates]
    if options.junit:
        _write(Path(options.junit), junit(card.run, stored.record.trials, gates))
    if options.summary:
        _write(Path(options.summary), summary(card, gates).encode())
    reasons = {trial.reason for trial in stored.record.trials if trial.reason}
    reasons |= set() if card.run["finished"] else {Reason.INTERRUPTED}
    if any(gate.status == "failed" for gate in gates):
        result.exit_code = 1
    elif gates and reasons:
        remarks.append(f"The run {stored.name} is incomplete, so the gates saw only a part of it.")
        result.exit_code = exit_code(reasons)
    result.gates, result.remarks = gates, [*result.remarks, *remarks]


def _write(path: Path, data: bytes) -> None:
    """In place, since it may be a file that a CI system watches, or a device."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    except OSError as error:
        raise LabError(f"{path}: {error.strerror}.") from None
