"""The import command."""

import re
from argparse import Namespace
from collections import Counter
from pathlib import Path

from cohortlab.errors import LabError
from cohortlab.files import digest, write_atomically
from cohortlab.history.database import Row, open_history
from cohortlab.history.importers import Batch, read_batches
from cohortlab.lab.root import find_root, results_folder
from cohortlab.report.text import count, show, show_json, some
from cohortlab.running.store import run_folder


def import_results(args: Namespace) -> int:
    root, batches = find_root(), read_batches(args.file)
    with open_history(root) as history:
        known = {
            row["trial_id"]: row["run"]
            for row in history.rows("FROM trials SELECT trial_id, run WHERE kind = 'import'")
        }
    reports = []
    for number, batch in enumerate(batches, 1):
        name = args.run and args.run + f"-{number}" * (len(batches) > 1)
        reports.append(_store(results_folder(root), batch, name or _name(args.file, batch), known))
        if not args.json:
            show(_describe(reports[-1]))
    if args.json:
        show_json(reports)
    return 0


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
        if record.trials and all(trial.rehearsal for trial in record.trials):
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
            f"Already imported: {count(report['already_imported'], 'trial')}, in {some(report['already_in'])}. "
            "To take them afresh, remove that run's folder first."
        )
    return "\n".join(lines)
