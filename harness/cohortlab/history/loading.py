"""Putting runs into the database, in tables that have a column for each field of their records, and linking them."""

import datetime
import json
import typing
from collections import defaultdict
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any, Literal, NamedTuple

import duckdb
from pydantic import AwareDatetime

from cohortlab.analysis.lift import Lift, lifts
from cohortlab.errors import LabError
from cohortlab.history.database import statement
from cohortlab.results.records import Environment, RunRecord, TrialRecord
from cohortlab.results.run_folder import RunFolder

BATCH_TRIALS = 4000
SCALARS = {str: "VARCHAR", int: "BIGINT", float: "DOUBLE", bool: "BOOLEAN", AwareDatetime: "TIMESTAMP"}
# Each table's record, and the columns that come first.
TABLES = {
    "runs": (RunRecord, "started_at finished_at cohort harness_version planned kind source baseline budget_usd"),
    "environments": (Environment, ""),
    "trials": (TrialRecord, "suite eval category experiment agent agent_version model context cohort rep outcome"),
    "lift": (Lift, ""),
}
Batch = dict[str, list[str]]  # for each table, its rows as JSON objects
OF_SAVED_WORK = ("regrade", "replay")


def record_tables() -> Iterator[str]:
    """The statements that make them. A field that a file lacks is NULL."""
    for table, (model, leading) in TABLES.items():
        fields = {name: kind for name, kind in _fields(model).items() if model is not RunRecord or name not in TABLES}
        fields = {"run": str, **{name: fields[name] for name in leading.split()}, **fields}
        yield f"CREATE TABLE stored.{table} ({_columns(fields)}{', copy_of VARCHAR' * (table == 'trials')})"


def _fields(model: Any) -> dict[str, Any]:
    declared = getattr(model, "model_fields", None)
    return {name: field.annotation for name, field in declared.items()} if declared else model.__annotations__


def _columns(fields: Mapping[str, Any]) -> str:
    return ", ".join(f'"{name}" {_sql_type(kind)}' for name, kind in fields.items())


def _sql_type(kind: Any) -> str:
    origin, parts = typing.get_origin(kind), [each for each in typing.get_args(kind) if each is not type(None)]
    if origin is list:
        return f"{_sql_type(parts[0])}[]"
    if origin is dict:
        return f"MAP(VARCHAR, {_sql_type(parts[1])})"
    if origin is Annotated or origin is Literal:
        return _sql_type(parts[0] if origin is Annotated else type(parts[0]))
    if origin:
        (kind,) = parts  # it is optional; a value of several types would have no column
        return _sql_type(kind)
    return SCALARS.get(kind) or f"STRUCT({_columns(_fields(kind))})"


def load_runs(connection: duckdb.DuckDBPyConnection, files: Mapping[RunFolder, str]) -> None:
    """`files` has each run's fingerprint. DuckDB takes in one batch while the next is being checked."""
    with ThreadPoolExecutor(1) as inserting:
        last = None
        for batch in _batches(files):
            if last:
                last.result()
            last = inserting.submit(_insert, connection, batch)
        if last:
            last.result()


def _batches(files: Mapping[RunFolder, str]) -> Iterator[Batch]:
    batch: Batch = defaultdict(list)
    for run, fingerprint in files.items():
        file, rows = {"fingerprint": fingerprint}, {}
        try:
            rows = _rows(run.read())
        except LabError as error:
            file |= {"problem": str(error).removeprefix(f"{run.file}: "), "started_by": run.started_by()}
        rows["files"] = [json.dumps(file)]
        opening = f'{{"run":{json.dumps(run.name)},'
        for table, objects in rows.items():
            batch[table] += [opening + text[1:] for text in objects]
        if len(batch["trials"]) >= BATCH_TRIALS:
            yield batch
            batch = defaultdict(list)
    yield batch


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


class Run(NamedTuple):
    name: str
    kind: str
    source: str | None
    started_at: datetime.datetime | None

    @property
    def is_regrade(self) -> bool:
        return self.kind in OF_SAVED_WORK and self.source is not None


def link_runs(connection: duckdb.DuckDBPyConnection) -> None:
    """Works out stored.links and each trial's `copy_of` afresh, since any run that comes or goes can change them.

    Copies of a folder hold the same work, and so do regrades, even of a run that has been renamed since. A name proves
    nothing, and nor does a trial's id, which separate runs of one plan share. The times do.
    """
    if connection.sql("FROM stored.links WHERE copy_of NOT NULL LIMIT 1").fetchall():
        connection.execute("UPDATE stored.trials SET copy_of = NULL WHERE copy_of NOT NULL")
    connection.execute("DELETE FROM stored.links")
    rows = connection.sql("SELECT run, kind, source, started_at FROM stored.runs ORDER BY started_at, run").fetchall()
    runs = {row[0]: Run(*row) for row in rows}
    has_twins = len({(run.kind, run.started_at) for run in runs.values()}) < len(runs)
    copies = dict(connection.execute(statement("copies")).fetchall()) if has_twins else {}  # each with its original
    sharing = defaultdict(list)  # by regrade, the runs that hold some of its work, itself too, the earliest first
    if any(run.is_regrade for run in runs.values()):
        for regrade, other in connection.execute(statement("sharing")).fetchall():
            sharing[regrade].append(other)
    links = []
    for run in runs.values():
        origin, replayed = _by_name(run, runs)
        if run.is_regrade and (others := [runs[name] for name in sharing.get(run.name, ())]):
            workers = [other.name for other in others if not other.is_regrade]
            if origin not in workers:
                origin = workers[0] if workers else _by_name(others[0], runs)[0]
        if (origin := copies.get(origin, origin)) != run.name or replayed:
            links.append((run.name, origin, replayed, copies.get(run.name)))
    if links:
        columns = [list(column) for column in zip(*links, strict=True)]
        connection.execute("INSERT INTO stored.links SELECT unnest($1), unnest($2), unnest($3), unnest($4)", columns)


def _by_name(run: Run, runs: dict[str, Run]) -> tuple[str, bool]:
    """The run at the end of its chain of sources, which may be gone, and whether the chain has a replay in it."""
    chain = [run]
    while (last := chain[-1]).is_regrade:
        if not (source := runs.get(str(last.source))) or source in chain:
            name = str(last.source)
            break
        if source.started_at and last.started_at and source.started_at > last.started_at:
            name = f"{last.source} (an earlier one)"  # a later run has taken the name
            break
        chain.append(source)
    else:
        name = last.name
    return name, any(each.kind == "replay" for each in chain)
