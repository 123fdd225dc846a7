"""Adding other systems' results to the lab's, each trial once."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cohortlab.errors import LabError
from cohortlab.files import digest
from cohortlab.history.database import History, open_history
from cohortlab.history.importers import Batch, read_batches
from cohortlab.options import ImportOptions
from cohortlab.reporting import Report, Reports
from cohortlab.results.run_folder import RunFolder
from cohortlab.text import count, some


@dataclass
class ImportedRun(Report):
    run: str | None  # None where there was nothing to add
    system: str
    trials: int
    outcomes: dict[str, int]
    changed: int  # outcomes that differ from the file's own flags
    already_imported: int
    already_in: list[str]
    notes: list[str]
    in_another_context: int  # trials that an earlier import holds in another context than their rows give

    def __str__(self) -> str:
        lines = ["Nothing to add."]
        if self.run:
            outcomes = ", ".join(f"{number:,} {outcome}" for outcome, number in self.outcomes.items())
            lines = [
                f"Imported {count(self.trials, 'trial')} as the run {self.run}: {outcomes}.",
                f"{count(self.changed, 'outcome')} changed from what the file's own flags said.",
                *self.notes,
            ]
        if self.already_in:
            lines.append(
                f"Already here: {count(self.already_imported, 'trial')}, in {some(self.already_in)}. "
                "To take an earlier import afresh, remove its folder first."
            )
        if wrong := self.in_another_context:
            lines.append(f"Do so: it has {count(wrong, 'trial')} in another context than the file gives.")
        return "\n".join(lines)


def import_results(root: Path, options: ImportOptions) -> Reports[ImportedRun]:
    batches, imports = read_batches(file := Path(options.file)), Reports[ImportedRun]()
    with open_history(root) as history:
        earlier = history.rows("SELECT trial_id, run, context FROM trials WHERE kind = 'import'")
        known = _known(history, batches, {row["trial_id"]: row["run"] for row in earlier})
    contexts = {row["trial_id"]: row["context"] for row in earlier}
    for number, batch in enumerate(batches, 1):
        name = options.run and options.run + f"-{number}" * (len(batches) > 1)
        imports.append(_store(root, batch, name or _name(file, batch), known, contexts))
    return imports


def _known(history: History, batches: Sequence[Batch], known: dict[str, str]) -> dict[str, str]:
    """By trial id, the run that has it: an earlier import, or the lab's own real run from which it was exported."""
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


def _name(file: Path, batch: Batch) -> str:
    file = file.resolve()
    stem = re.sub(r"[^\w.@+-]", "-", file.parent.name if file.name == "results.json" else file.stem)[:60]
    content = digest([row.trial.trial_id for row in batch.converted.rows])[:6]
    return f"{batch.system}-{stem.removeprefix(f'{batch.system}-')}-{content}"


def _store(root: Path, batch: Batch, name: str, known: dict[str, str], contexts: dict[str, str]) -> ImportedRun:
    record, changed = batch.run_without(known)
    earlier = [known[row.trial.trial_id] for row in batch.converted.rows if row.trial.trial_id in known]
    if record.trials:
        if (folder := RunFolder.for_new_run(root, name, "import", existing=True)).exists:
            raise LabError(f"The run '{name}' exists. Choose another name with --run.")
        folder.write(record.model_dump_json(indent=1) + "\n", all(trial.rehearsal for trial in record.trials) or None)
        known |= {trial.trial_id: name for trial in record.trials}
    elsewhere = sum(
        (contexts.get(row.trial.trial_id) or contexts.get(row.former_id or "")) not in (None, row.trial.context)
        for row in batch.converted.rows
    )
    outcomes: dict[str, int] = dict(Counter(trial.outcome for trial in record.trials).most_common())
    counts = (len(record.trials), outcomes, changed, len(earlier), sorted(set(earlier)))
    return ImportedRun(name if record.trials else None, batch.system, *counts, record.notes, elsewhere)
