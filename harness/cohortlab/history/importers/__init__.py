"""Other systems' result files, as runs of ours.

An importer is a module with `recognises(row)`, a model `Row`, and `convert(rows, file name)`.
"""

import datetime
import json
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from cohortlab.errors import LabError
from cohortlab.files import digest, read_text
from cohortlab.history.importers import clerk, pixeltable, supabase
from cohortlab.history.importers.common import Converted, Imported, RowError
from cohortlab.results.records import RunRecord

IMPORTERS: dict[str, Any] = {"pixeltable": pixeltable, "supabase": supabase, "clerk": clerk}
KNOWN = "It reads Pixeltable's results.json, Supabase's result files and exports, and Clerk's score files."
Located = tuple[str, Any]  # a row, and where it was found


class Batch(NamedTuple):
    """What becomes one run."""

    system: str
    converted: Converted

    def run_without(self, known: Collection[str]) -> tuple[RunRecord, int]:
        """The trials whose ids are not `known`, and how many of their outcomes differ from the source's flags."""
        rows = [row for row in self.converted.rows if row.trial.trial_id not in known]
        trials = [row.trial for row in rows]
        times = [trial.started_at for trial in trials if trial.started_at]
        record = RunRecord(
            kind="import",
            source=self.system,
            baseline=self.converted.baseline,
            started_at=min(times, default=None),
            finished_at=max(times, default=None),
            notes=list(self.converted.notes),
            environments=list({row.environment.env_id: row.environment for row in rows if row.environment}.values()),
            trials=trials,
        )
        return record, sum(row.stored not in (None, row.trial.outcome) for row in rows)


def read_batches(path: Path) -> list[Batch]:
    """A file is one run, and so is a folder of Supabase's results; in a history file, each line is."""
    if path.is_dir():
        found = [
            (str(file), _json(read_text(file), str(file)))
            for file in sorted(path.rglob("*.json"))
            if _may_be_result(file, path)
        ]
        rows = [(at, row) for at, row in found if isinstance(row, dict) and supabase.recognises(row)]
        return [_batch(path, str(path), rows)]
    text = read_text(path)
    lines = [(f"{path}:{number}", line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    documents = lines if path.suffix.lower() in (".jsonl", ".ndjson") and lines else [(str(path), text)]
    return [_document(path, where, _json(document, where)) for where, document in documents]


def _may_be_result(file: Path, top: Path) -> bool:
    """Either `<experiment>/<eval>.json` or a `result.json`. Saved workspaces hold other JSON."""
    parts = file.relative_to(top).parts
    return file.is_file() and (file.name == "result.json" or len(parts) <= 2) and "node_modules" not in parts


def _json(text: str, where: str) -> Any:
    """JavaScript can cut a text within a character. The half that is left could not be stored."""
    try:
        return json.loads(json.dumps(json.loads(text), ensure_ascii=False).encode(errors="replace"))
    except ValueError as error:
        raise LabError(f"{where}: not JSON: {error}.") from None


def _document(path: Path, where: str, document: Any) -> Batch:
    time = None
    if isinstance(document, dict) and isinstance(document.get("results"), list):
        try:
            time = TypeAdapter(datetime.datetime | None).validate_python(document.get("ts"))
        except ValidationError:
            raise LabError(f"{where}: ts: is not a time.") from None
        document = document["results"]
    rows = document if isinstance(document, list) else [document]
    return _batch(path, where, [(f"{where}: row {number}", row) for number, row in enumerate(rows, 1)], time)


def _batch(path: Path, document: str, rows: Sequence[Located], time: datetime.datetime | None = None) -> Batch:
    first = rows[0][1] if rows and isinstance(rows[0][1], dict) else {}
    if not (system := next((name for name, each in IMPORTERS.items() if each.recognises(first)), None)):
        raise LabError(f"{document}: holds no results that cohortlab can import. {KNOWN}")
    parsed = []
    for where, row in rows:
        if not isinstance(row, dict):
            raise LabError(f"{where}: is not an object. Fix or remove it.")
        try:
            parsed.append(IMPORTERS[system].Row.model_validate(row))
        except ValidationError as error:
            problem = error.errors()[0]
            raise LabError(f"{where}: {'.'.join(map(str, problem['loc']))}: {problem['msg']}.") from None
    try:
        converted = IMPORTERS[system].convert(parsed, path.name)
    except RowError as error:
        where = next(where for (where, _), row in zip(rows, parsed, strict=True) if row is error.row)
        raise LabError(f"{where}: {error}") from None
    if time:
        time = time.replace(tzinfo=time.tzinfo or datetime.UTC)
        converted = converted._replace(rows=[_dated(row, time) for row in converted.rows])
    return Batch(system, converted)


def _dated(row: Imported, time: datetime.datetime) -> Imported:
    """A history line's time tells apart the trials that have none of their own."""
    if row.trial.started_at:
        return row
    trial = row.trial.model_copy(update={"started_at": time, "trial_id": digest(row.trial.trial_id, time)})
    return row._replace(trial=trial, former_id=row.former_id and digest(row.former_id, time))
