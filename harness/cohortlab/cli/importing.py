"""The import command."""

import re
from argparse import Namespace
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from cohortlab.collector import uncollected
from cohortlab.errors import LabError
from cohortlab.files import digest, write_atomically
from cohortlab.history.database import History, Row, open_history
from cohortlab.history.importers import Batch, read_batches
from cohortlab.lab.root import find_root, results_folder
from cohortlab.report.text import count, show, show_json, some
from cohortlab.running.store import run_folder


@uncollected()
def import_results(args: Namespace) -> int:
    root, batches = find_root(), read_batches(args.file)
    with open_history(root) as history:
        known = _known(history, batches)
        query = "SELECT trial_id, context FROM trials WHERE kind = 'import'"
        contexts = {row["trial_id"]: row["context"] for row in history.rows(query)}
    reports = []
    for number, batch in enumerate(batches, 1):
        name = args.run and args.run + f"-{number}" * (len(batches) > 1)
        reports.append(_store(results_folder(root), batch, name or _name(args.file, batch), known))
        reports[-1]["in_another_context"] = _in_another_context(batch, contexts)
        if not args.json:
            show(_describe(reports[-1]))
    if args.json:
        show_json(reports)
    return 0


def _known(history: History, batches: Sequence[Batch]) -> dict[str, str]:
    """By trial id, the run that has it: an earlier import, or the lab's own real run from which it was exported."""
    query = "SELECT trial_id, run FROM trials WHERE kind = 'import'"
    known = {row["trial_id"]: row["run"] for row in history.rows(query)}
    columns = "run, suite, eval, experiment, context, epoch_us(started_at) // 1000"
    query = f"SELECT {columns} FROM measured WHERE kind != 'import'"
    own = {tuple(key): run for run, *key in history.connection.sql(query).fetchall()}
    for trial, *_, former_id in (row for batch in batches for row in batch.converted.rows):
        if former_id in known:
            known.setdefault(trial.trial_id, known[former_id])
        began = trial.started_at and round(1000 * trial.started_at.timestamp())
        if began and (run := own.get((trial.suite, trial.eval, trial.experiment, trial.context, began))):
            known[trial.trial_id] = run
    return known


def _in_another_context(batch: Batch, contexts: dict[str, str]) -> int:
    """How many of its trials an earlier import holds in another context than their rows give."""
    return sum(
        (contexts.get(row.trial.trial_id) or contexts.get(row.former_id or "")) not in (None, row.trial.context)
        for row in batch.converted.rows
    )


def _name(file: Path, batch: Batch) -> str:
    file = file.resolve()
    stem = re.sub(r"[^\w.@+-]", "-", file.parent.name if file.name == "results.json" else file.stem)[:60]
    content = digest([row.trial.trial_id for row in batch.converted.rows])[:6]
    return f"{batch.system}-{stem.removeprefix(f'{batch.system}-')}-{content}"


def _store(results: Path, batch: Batch, name: str, known: dict[str, str]) -> Row:
    record, changed = batch.run_without(known)
    earlier = [known[row.trial.trial_id] for row in batch.converted.rows if row.trial.trial_id in known]
    if record.trials:
        if (file := run_folder(results, name, "import", existing=True) / "results.json").exists():
            raise LabError(f"The run '{name}' exists. Choose another name with --run.")
        if all(trial.rehearsal for trial in record.trials):
            write_atomically(file.with_name(".gitignore"), "*\n")
        write_atomically(file, record.model_dump_json(indent=1) + "\n")
        known |= {trial.trial_id: name for trial in record.trials}
    return {
        "run": name if record.trials else None,
        "system": batch.system,
        "trials": len(record.trials),
        "outcomes": dict(Counter(trial.outcome for trial in record.trials).most_common()),
        "changed": changed,
        "already_imported": len(earlier),
        "already_in": sorted(set(earlier)),
        "notes": record.notes,
    }


def _describe(report: Row) -> str:
    lines = ["Nothing to add."]
    if report["run"]:
        outcomes = ", ".join(f"{number:,} {outcome}" for outcome, number in report["outcomes"].items())
        lines = [
            f"Imported {count(report['trials'], 'trial')} as the run {report['run']}: {outcomes}.",
            f"{count(report['changed'], 'outcome')} changed from what the file's own flags said.",
            *report["notes"],
        ]
    if report["already_in"]:
        lines.append(
            f"Already here: {count(report['already_imported'], 'trial')}, in {some(report['already_in'])}. "
            "To take an earlier import afresh, remove its folder first."
        )
    if wrong := report["in_another_context"]:
        lines.append(f"Do so: it has {count(wrong, 'trial')} in another context than the file gives.")
    return "\n".join(lines)
