"""The lab's DuckDB database: a cache of results/*/results.json, brought up to date whenever it is opened."""

import contextlib
import datetime
import shutil
import uuid
import zlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import duckdb

from cohortlab.errors import LabError, did_you_mean
from cohortlab.files import digest
from cohortlab.lab.root import cache_folder
from cohortlab.notices import say
from cohortlab.results.run_folder import RunFolder

SQL = Path(__file__).parent / "sql"
SCHEMA = ("tables", "macros", "views")
TABLES = ("files", "runs", "environments", "trials", "lift")
# These too decide what is stored.
LOADERS = (
    *(f"results/{name}.py" for name in ("records", "reading")),
    "history/loading.py",
    *(f"history/sql/{name}.sql" for name in ("copies", "sharing")),
    *(f"analysis/{name}.py" for name in ("intervals", "lift")),
)
Row = dict[str, Any]


def statement(name: str) -> str:
    return (SQL / f"{name}.sql").read_text(encoding="utf-8")


class History:
    def __init__(self, root: Path, connection: duckdb.DuckDBPyConnection) -> None:
        self.root, self.connection = root, connection

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()

    def rows(self, query: str, **parameters: object) -> list[Row]:
        cursor = self.connection.execute(query, parameters)
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, values, strict=True)) for values in cursor.fetchall()]

    def run(self, name: str | None) -> Row:
        """The named run, or the latest."""
        starts = dict(self.connection.sql(statement("starts")).fetchall())
        names = list(starts)
        if name in self.damaged:
            raise LabError(f"results/{name}/results.json: {self.damaged[name]['problem']}")
        if name is None:
            self.refuse_damage_since(starts[names[-1]] if names else None)
        if not names:
            raise LabError("This lab has no results yet. Make some with `cohortlab run --rehearse`.")
        if name is not None and name not in names:
            raise LabError(f"No run '{name}'. {did_you_mean(name, names[-20:])}")
        return self.rows("FROM runs WHERE run = $run", run=name or names[-1])[0]

    @cached_property
    def damaged(self) -> dict[str, Row]:
        """The runs whose file could not be loaded, the newest first."""
        rows = self.rows("FROM stored.files WHERE problem NOT NULL ORDER BY started_by DESC, run")
        return {row["run"]: row for row in rows}

    def refuse_damage_since(self, start: datetime.datetime | None) -> None:
        """A run that began then is not taken for the latest while a damaged one may be later."""
        for run, file in self.damaged.items():
            if start is None or file["started_by"] >= start:
                raise LabError(
                    f"The run {run} may be the latest, and its results.json cannot be read. Restore that file, remove "
                    f"results/{run}, or name another run."
                )

    def overlap(self, runs: Sequence[str]) -> bool:
        """Whether some of these runs graded the same work."""
        origins = self.rows("SELECT origin FROM stored.origins WHERE list_contains($runs, run)", runs=runs)
        return len({row["origin"] for row in origins}) < len(origins)


def open_history(root: Path, quiet: bool = False) -> History:
    """Read-only. A damaged file is reported, unless `quiet`, and the others are all there."""
    path, files = cache_folder(root) / "history.duckdb", _fingerprints(root)
    whole = _is_sealed(path)
    history = History(root, (whole and _open_if_current(path, files)) or _refresh(path, root, files, whole))
    for run, file in () if quiet else history.damaged.items():
        say(f"Left out results/{run}/results.json: {file['problem']}")
    return history


def _fingerprints(root: Path) -> dict[str, str]:
    """By run. The entry with no name stands for the schema, whose change starts the database afresh."""
    code = [(SQL.parent.parent / name).read_bytes() for name in LOADERS]
    return {"": digest([statement(name) for name in SCHEMA], code, duckdb.__version__), **RunFolder.fingerprints(root)}


def _loaded(connection: duckdb.DuckDBPyConnection) -> dict[str, str]:
    return dict(connection.sql("SELECT run, fingerprint FROM stored.files").fetchall())


def _open_if_current(path: Path, files: dict[str, str]) -> duckdb.DuckDBPyConnection | None:
    with contextlib.suppress(duckdb.Error):  # it is held by a client that may write
        connection = duckdb.connect(path, read_only=True)
        if _loaded(connection) == files:
            return connection
        connection.close()
    return None


def _refresh(path: Path, root: Path, files: dict[str, str], whole: bool) -> duckdb.DuckDBPyConnection:
    """Update a copy and then swap it in, so that no client, and no other run, is ever waited for."""
    from cohortlab.history.loading import link_runs, load_runs

    draft = path.with_name(f"draft-{uuid.uuid4().hex}") / path.name  # a process may still have an earlier one open
    draft.parent.mkdir()
    try:
        with (whole and _copy_of(path, draft, files[""])) or _empty(draft, files[""]) as connection:
            loaded = _loaded(connection)
            connection.begin()
            stale = [run for run in loaded if loaded[run] != files.get(run)]
            for table in TABLES if stale else ():
                connection.execute(f"DELETE FROM stored.{table} WHERE run IN (SELECT unnest($1))", [stale])
            new = sorted(run for run in files if loaded.get(run) != files[run])
            load_runs(connection, {RunFolder(root, run): files[run] for run in new})
            link_runs(connection)
            connection.commit()
        connection = duckdb.connect(draft, read_only=True)
        path.with_name(f"{path.name}.wal").unlink(missing_ok=True)
        path.with_suffix(".crc").write_bytes(_checksum(draft))
        draft.replace(path)
        return connection
    finally:
        shutil.rmtree(draft.parent)


def _copy_of(path: Path, draft: Path, schema: str) -> duckdb.DuckDBPyConnection | None:
    with contextlib.suppress(OSError, duckdb.Error):
        shutil.copyfile(path, draft)
        connection = duckdb.connect(draft)
        if _loaded(connection).get("") == schema:
            return connection
        connection.close()
    return None


def _empty(draft: Path, schema: str) -> duckdb.DuckDBPyConnection:
    from cohortlab.history.loading import record_tables

    draft.unlink(missing_ok=True)
    connection = duckdb.connect(draft)
    for statements in (statement("tables"), *record_tables(), statement("macros"), statement("views")):
        connection.execute(statements)
    connection.execute("INSERT INTO stored.files VALUES ('', ?, NULL, NULL)", [schema])
    return connection


def _checksum(file: Path) -> bytes:
    """It is kept beside the database: DuckDB meets a damaged block only in the query that reads it, which is late."""
    value = 0
    with file.open("rb") as stream:
        while block := stream.read(2**18):
            value = zlib.crc32(block, value)
    return b"%08x\n" % value


def _is_sealed(database: Path) -> bool:
    """Whether it is there, and is byte for byte what cohortlab wrote."""
    try:
        return database.with_suffix(".crc").read_bytes() == _checksum(database)
    except OSError:
        return False
