"""The options that make a command a CI gate, and their findings: in words, as JUnit XML, and as a Markdown summary."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from cohortlab.analysis.changes import changes_between, real_work
from cohortlab.analysis.intervals import Tally
from cohortlab.analysis.lift import grouped
from cohortlab.errors import LabError, Reason, naming_the_file
from cohortlab.history.choosing import why_unfinished
from cohortlab.history.comparison import Comparison, stored_run
from cohortlab.history.database import Row
from cohortlab.history.scorecard import Scorecard
from cohortlab.options import Gates
from cohortlab.policy import exit_code
from cohortlab.reporting import Gate, Report
from cohortlab.reporting.comparison import left_out_of
from cohortlab.results.records import RunRecord, TrialRecord
from cohortlab.results.run_folder import RunFolder
from cohortlab.text import change, count, rates_between, some, xml_text

JUNIT_TAGS = {"fail": "failure", "infra_error": "error", "unverified": "skipped", "not_run": "skipped"}


def check_gate_options(root: Path, options: Gates) -> None:
    """Raises LabError for what would otherwise fail only after the run's money is spent."""
    if options.against and not any(trial.is_graded for trial in stored_run(root, options.against).record.trials):
        raise LabError(f"--against: the run {options.against} has no graded trial. Name another.")
    for option, name in (("--junit", options.junit), ("--summary", options.summary)):
        if path := name and Path(name):
            nearest = next(each for each in (path, *path.absolute().parents) if os.path.exists(each))
            if nearest.is_dir() == (nearest == path) or not os.access(nearest, os.W_OK):
                raise LabError(f"{option}: cannot write a file at {path}. Choose another path.")


def apply_gates(root: Path, card: Scorecard, options: Gates, result: Report) -> None:
    """Write the files that are asked for, and add to the result what the gates found. Their exit code comes first."""
    stored = RunFolder(root, card.run["run"])
    gates = [] if options.fail_under is None else [_floor_gate(stored.record, options.fail_under)]
    if options.against == stored.name:
        raise LabError(f"--against: {stored.name} is the run being gated. Name an earlier one.")
    if options.against:
        gates.append(_drop_gate(stored_run(root, options.against), stored))
    remarks = [f"Gate {gate.name}: {gate.status}. {gate.message}" for gate in gates]
    if options.junit:
        _write(Path(options.junit), junit(card.run, stored.record.trials, gates))
    if options.summary:
        from cohortlab.reporting.documents import TEMPLATES, render

        _write(Path(options.summary), render(TEMPLATES / "gates.md", card=card, gates=gates).encode())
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
    with naming_the_file(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)


def _floor_gate(run: RunRecord, least: float) -> Gate:
    """It warns where the graded trials reach the floor, and the others could take the rate under it."""
    trials = real_work(run.trials)
    tally, planned = Tally.of(trials), len(trials) + run.missing
    message = f"{tally} passed, a rate of {tally.rate:.3f}." if tally.n else "No trial was graded."
    if 0 < tally.n < planned:
        possible = tally.possible(planned)
        message += f" Not counted: {planned - tally.n:,}; the rate could be {rates_between(*possible)}"
        message += ", which is on both sides of the floor." if possible.worst < least <= possible.best else "."
    if not tally.n or tally.rate < least:
        return Gate(f"--fail-under {least:g}", "failed", message)
    return Gate(f"--fail-under {least:g}", "warning" if tally.possible(planned).worst < least else "passed", message)


def _drop_gate(before: RunFolder, after: RunFolder) -> Gate:
    """With nothing to compare, it fails: a gate that saw nothing must not look like one that passed."""
    name, changes = f"--against {before.name}", changes_between(before.record.trials, after.record.trials)
    if not changes.matches:
        return Gate(name, "failed", "No cell has a graded trial in both runs, so nothing could be compared.")
    firsts = [(match.before[0], match.after[0]) for match in changes.matches]
    if any(old.rehearsal != new.rehearsal for old, new in firsts):
        return Gate(name, "failed", "One run is a rehearsal and the other is not, so nothing could be compared.")
    status: Any = "failed" if changes.dropped else "warning" if changes.overall.estimate < 0 else "passed"
    finding = {"failed": "A drop beyond noise", "warning": "A drop that may be noise", "passed": "No drop"}[status]
    lines = [f"{finding}: {change(*changes.overall[:3])} over {count(len(changes.matches), 'cell')}."]
    if fell := [match for match in changes.moved if match.pair.change < 0]:
        lines.append("Fell: " + some([f"{each.name} ({each.pair.before} to {each.pair.after})" for each in fell]) + ".")
    lines += left_out_of(Comparison(before, after, changes))
    if any((old.task_hash, old.grader_hash) != (new.task_hash, new.grader_hash) for old, new in firsts):
        lines.append("Some prompts or graders differ between the runs.")
    return Gate(name, status, " ".join(lines))


def junit(run: Row, trials: Sequence[TrialRecord], gates: Sequence[Gate]) -> bytes:
    """A test case for each gate and each trial, and a skipped one if the run is unfinished."""
    root = ElementTree.Element("testsuites", name=xml_text(run["run"]))

    def add_suite(name: str, cases: Sequence[tuple[str, str | None, str]]) -> None:
        tags = [tag for _, tag, _ in cases]
        counts = {"failures": tags.count("failure"), "errors": tags.count("error"), "skipped": tags.count("skipped")}
        totals = {key: str(value) for key, value in {"tests": len(cases), **counts}.items()}
        suite = ElementTree.SubElement(root, "testsuite", totals, name=xml_text(name))
        for case, tag, text in cases:
            element = ElementTree.SubElement(suite, "testcase", classname=xml_text(name), name=xml_text(case))
            if tag:
                ElementTree.SubElement(element, tag, message=xml_text(text.partition("\n")[0])).text = xml_text(text)
            elif text:
                ElementTree.SubElement(element, "system-out").text = xml_text(text)

    if gates:
        add_suite(
            "gates", [(gate.name, "failure" if gate.status == "failed" else None, gate.message) for gate in gates]
        )
    if not run["finished"]:
        add_suite("run", [("finished", "skipped", f"The run is unfinished: {why_unfinished(run)}.")])
    for name, members in grouped(trials, lambda trial: trial.suite + " (rehearsal)" * trial.rehearsal).items():
        cases = [
            (f"{t.eval}, {t.experiment}, {t.context}, rep {t.rep}", JUNIT_TAGS.get(t.outcome), _why(t)) for t in members
        ]
        add_suite(name, sorted(cases, key=lambda case: case[0]))
    ElementTree.indent(root)
    document: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return document + b"\n"


def _why(trial: TrialRecord) -> str:
    failed = [f"{check.name}: {check.detail or ''}" for check in trial.checks if check.required and not check.passed]
    return "\n".join(filter(None, [trial.reason, trial.detail, *failed]))
