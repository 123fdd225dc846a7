"""Reading results.json files, and putting them into the database."""

import contextlib
import datetime
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
from pydantic import ValidationError

from cohortlab.analysis.lift import lifts
from cohortlab.collector import uncollected
from cohortlab.errors import LabError
from cohortlab.files import read_text
from cohortlab.history.duplicates import without_duplicates
from cohortlab.history.records import SCHEMA_VERSION, RunRecord

BATCH_TRIALS = 4000
Batch = dict[str, list[str]]  # for each table, its rows as JSON objects


def read_run(path: Path) -> RunRecord:
    """With one record for each trial."""
    record = _parse(path)
    try:
        with uncollected():
            return without_duplicates(record)
    except LabError as error:
        raise LabError(f"{path}: {error}") from None


def _parse(path: Path) -> RunRecord:
    text = read_text(path)
    try:
        with uncollected():
            record = RunRecord.model_validate_json(text)
    except ValidationError as error:
        if re.search("^<{7} ", text, re.MULTILINE):
            raise LabError(f"{path}: it has the markers of a merge conflict. Resolve that.") from None
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        if problem["type"] == "json_invalid" or not where or json.loads(text).get("schema_version") == SCHEMA_VERSION:
            raise LabError(f"{path}: {where}{': ' * bool(where)}{problem['msg']}.") from None
    else:
        if record.schema_version == SCHEMA_VERSION and "schema_version" in record.model_fields_set:
            return record
    raise LabError(f"{path}: its schema_version is not {SCHEMA_VERSION}. If it is newer, upgrade cohortlab.")


def load_runs(connection: duckdb.DuckDBPyConnection, files: Mapping[str, tuple[Path, str]]) -> None:
    """`files` has each run's path and fingerprint. DuckDB takes in one batch while the next is being checked."""
    with ThreadPoolExecutor(1) as inserting:
        last = None
        for batch in _batches(files):
            if last:
                last.result()
            last = inserting.submit(_insert, connection, batch)
        if last:
            last.result()


def _batches(files: Mapping[str, tuple[Path, str]]) -> Iterator[Batch]:
    batch: Batch = defaultdict(list)
    for run, (path, fingerprint) in files.items():
        file, rows = {"fingerprint": fingerprint}, {}
        try:
            rows = _rows(read_run(path))
        except LabError as error:
            file |= {"problem": str(error).removeprefix(f"{path}: "), "started_by": _started_by(path)}
        rows["files"] = [json.dumps(file)]
        opening = f'{{"run":{json.dumps(run)},'
        for table, objects in rows.items():
            batch[table] += [opening + text[1:] for text in objects]
        if len(batch["trials"]) >= BATCH_TRIALS:
            yield batch
            batch = defaultdict(list)
    yield batch


def _started_by(path: Path) -> str:
    """The latest that a damaged run can have begun: by the times that are left in its file, or else by the disk's."""
    with contextlib.suppress(OSError, ValueError):
        times = re.findall(rb'"started_at": ?"([^"]+)"', path.read_bytes())
        return max(
            datetime.datetime.fromisoformat(time.decode()).astimezone(datetime.UTC) for time in times
        ).isoformat()
    with contextlib.suppress(OSError):
        written = os.path.getmtime(path if os.path.exists(path) else path.with_name("trials"))
        return datetime.datetime.fromtimestamp(written, datetime.UTC).isoformat()
    return "infinity"


def _rows(record: RunRecord) -> Batch:
    return {
        "runs": [record.model_dump_json(exclude={"trials", "environments"})],
        "environments": [each.model_dump_json() for each in record.environments],
        "trials": [each.model_dump_json() for each in record.trials],
        "lift": [json.dumps(vars(each)) for each in lifts(record.trials, record.baseline)],
    }


def _insert(connection: duckdb.DuckDBPyConnection, batch: Batch) -> None:
    for table, objects in batch.items():
        columns = connection.table(f"stored.{table}")
        shape = json.dumps(dict(zip(columns.columns, map(str, columns.types), strict=True)))
        rows = "SELECT unnest(from_json(text, $shape)) FROM unnest($objects::VARCHAR[]) AS given (text)"
        connection.execute(f"INSERT INTO stored.{table} {rows}", {"objects": objects, "shape": shape})
