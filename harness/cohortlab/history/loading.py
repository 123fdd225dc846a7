"""Reading one results.json, and putting it into the database."""

import json
from pathlib import Path

import duckdb
from pydantic import ValidationError

from cohortlab.analysis.lift import lifts
from cohortlab.errors import LabError
from cohortlab.files import read_text
from cohortlab.history.records import SCHEMA_VERSION, RunRecord


def read_run(path: Path) -> RunRecord:
    text = read_text(path)
    try:
        record = RunRecord.model_validate_json(text)
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        if problem["type"] == "json_invalid" or not where or json.loads(text).get("schema_version") == SCHEMA_VERSION:
            raise LabError(f"{path}: {where}{': ' * bool(where)}{problem['msg']}.") from None
    else:
        if record.schema_version == SCHEMA_VERSION and "schema_version" in record.model_fields_set:
            return record
    raise LabError(f"{path}: its schema_version is not {SCHEMA_VERSION}. If it is newer, upgrade cohortlab.")


def load_run(connection: duckdb.DuckDBPyConnection, run: str, path: Path) -> str | None:
    """Returns what is wrong with the file, if anything is."""
    try:
        record = read_run(path)
    except LabError as error:
        return str(error).removeprefix(f"{path}: ")
    documents = {
        "runs": f"[{record.model_dump_json(exclude={'trials', 'environments'})}]",
        "environments": f"[{','.join(each.model_dump_json() for each in record.environments)}]",
        "trials": f"[{','.join(each.model_dump_json() for each in record.trials)}]",
        "lift": json.dumps([vars(each) for each in lifts(record.trials, record.baseline)]),
    }
    for table, document in documents.items():
        columns = connection.table(f"stored.{table}")
        shape = [{name: str(kind) for name, kind in zip(columns.columns, columns.types, strict=True) if name != "run"}]
        rows = "SELECT $run AS run, unnest(row) FROM (SELECT unnest(from_json($document, $shape)) AS row)"
        connection.execute(
            f"INSERT INTO stored.{table} BY NAME {rows}", {"run": run, "document": document, "shape": json.dumps(shape)}
        )
    return None
