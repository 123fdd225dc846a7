"""The lab's DuckDB database: a cache of results/*/results.json, brought up to date whenever it is opened."""

import contextlib
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import duckdb

from cohortlab.errors import LabError, did_you_mean
from cohortlab.files import digest
from cohortlab.lab.root import cache_folder, results_folder
from cohortlab.notices import say

SQL = Path(__file__).parent / "sql"
SCHEMA = ("tables", "macros", "views")
TABLES = ("files", "runs", "environments", "trials", "lift")
# These too decide what is stored.
LOADERS = ("history/records.py", "history/loading.py", "analysis/intervals.py", "analysis/lift.py")
Row = dict[str, Any]


def statement(name: str) -> str:
    return (SQL / f"{name}.sql").read_text(encoding="utf-8")


class History:
    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self.connection = connection

    def rows(self, query: str, **parameters: object) -> list[Row]:
        cursor = self.connection.execute(query, parameters)
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, values, strict=True)) for values in cursor.fetchall()]

    def run(self, name: str | None) -> Row:
        """The named run, or the latest."""
        names = [row["run"] for row in self.rows("SELECT run FROM stored.runs ORDER BY started_at NULLS FIRST, run")]
        if name and (damaged := self.rows("FROM stored.files WHERE run = $run AND problem NOT NULL", run=name)):
            raise LabError(f"results/{name}/results.json: {damaged[0]['problem']}")
        if not names:
            raise LabError("This lab has no results yet. Make some with `cohortlab run --rehearse`.")
        if name is not None and name not in names:
            raise LabError(f"No run '{name}'. {did_you_mean(name, names[-20:])}")
        return self.rows("FROM runs WHERE run = $run", run=name or names[-1])[0]

    def overlap(self, runs: Sequence[str]) -> bool:
        """Whether some of these runs graded the same work."""
        origins = self.rows("SELECT origin FROM stored.origins WHERE list_contains($runs, run)", runs=runs)
        return len({row["origin"] for row in origins}) < len(origins)


@contextlib.contextmanager
def open_history(root: Path) -> Iterator[History]:
    """Read-only. A damaged file is named on stderr, and the others are all there."""
    path = cache_folder(root) / "history.duckdb"
    files = _fingerprints(results_folder(root))
    connection = _open_if_current(path, files) or _refresh(path, results_folder(root), files)
    with connection:
        for run, problem in connection.sql("SELECT run, problem FROM stored.files WHERE problem NOT NULL").fetchall():
            say(f"Left out results/{run}/results.json: {problem}")
        yield History(connection)


def _fingerprints(results: Path) -> dict[str, str]:
    """By run. The entry with no name stands for the schema, whose change starts the database afresh."""
    code = [(SQL.parent.parent / name).read_bytes() for name in LOADERS]
    found = {"": digest([statement(name) for name in SCHEMA], code, duckdb.__version__)}
    for run in os.listdir(results) if results.is_dir() else ():
        try:
            found[run] = fingerprint(os.path.join(results, run, "results.json"))
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError as error:  # loading it then fails too, and it is named as left out
            found[run] = str(error.errno)
    return found


def fingerprint(file: str | Path) -> str:
    """It changes whenever the file does."""
    status = os.stat(file)
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def _loaded(connection: duckdb.DuckDBPyConnection) -> dict[str, str]:
    return dict(connection.sql("SELECT run, fingerprint FROM stored.files").fetchall())


def _open_if_current(path: Path, files: dict[str, str]) -> duckdb.DuckDBPyConnection | None:
    with contextlib.suppress(duckdb.Error):  # it is missing, damaged, or held by a client that may write
        connection = duckdb.connect(path, read_only=True)
        if _loaded(connection) == files:
            return connection
        connection.close()
    return None


def _refresh(path: Path, results: Path, files: dict[str, str]) -> duckdb.DuckDBPyConnection:
    """Update a copy and then swap it in, so that no client, and no other run, is ever waited for."""
    from cohortlab.history.loading import load_runs

    draft = path.with_name(f"draft-{os.getpid()}") / path.name
    draft.parent.mkdir(exist_ok=True)
    try:
        with _copy_of(path, draft, files[""]) as connection:
            loaded = _loaded(connection)
            connection.begin()
            stale = [run for run in loaded if loaded[run] != files.get(run)]
            for table in TABLES if stale else ():
                connection.execute(f"DELETE FROM stored.{table} WHERE run IN (SELECT unnest($1))", [stale])
            new = sorted(run for run in files if loaded.get(run) != files[run])
            load_runs(connection, {run: (results / run / "results.json", files[run]) for run in new})
            connection.commit()
        connection = duckdb.connect(draft, read_only=True)
        path.with_name(f"{path.name}.wal").unlink(missing_ok=True)
        draft.replace(path)
        return connection
    finally:
        shutil.rmtree(draft.parent)


def _copy_of(path: Path, draft: Path, schema: str) -> duckdb.DuckDBPyConnection:
    with contextlib.suppress(OSError, duckdb.Error):
        shutil.copyfile(path, draft)
        connection = duckdb.connect(draft)
        if _loaded(connection).get("") == schema:
            return connection
        connection.close()
    draft.unlink(missing_ok=True)
    connection = duckdb.connect(draft)
    for name in SCHEMA:
        connection.execute(statement(name))
    connection.execute("INSERT INTO stored.files VALUES ('', ?, NULL)", [schema])
    return connection
