"""Which runs hold the same work: copies of a folder, and regrades, even of a run that has been renamed since.

A name proves nothing, and nor does a trial's id, which separate runs of one plan share. The times do.
"""

import datetime
from collections import defaultdict
from typing import NamedTuple

import duckdb

from cohortlab.history.database import statement

OF_SAVED_WORK = ("regrade", "replay")


class Run(NamedTuple):
    name: str
    kind: str
    source: str | None
    started_at: datetime.datetime | None

    @property
    def is_regrade(self) -> bool:
        return self.kind in OF_SAVED_WORK and self.source is not None


def link_runs(connection: duckdb.DuckDBPyConnection) -> None:
    """Works out stored.links and each trial's `copy_of` afresh, since any run that comes or goes can change them."""
    if connection.sql("FROM stored.links WHERE copy_of NOT NULL LIMIT 1").fetchall():
        connection.execute("UPDATE stored.trials SET copy_of = NULL WHERE copy_of NOT NULL")
    connection.execute("DELETE FROM stored.links")
    rows = connection.sql("SELECT run, kind, source, started_at FROM stored.runs ORDER BY started_at, run").fetchall()
    runs = {row[0]: Run(*row) for row in rows}
    copies = _mark_copies(connection) if len({(run.kind, run.started_at) for run in runs.values()}) < len(runs) else {}
    sharing = _sharing_work(connection) if any(run.is_regrade for run in runs.values()) else {}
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


def _mark_copies(connection: duckdb.DuckDBPyConnection) -> dict[str, str]:
    """Returns, for each copy, the run that stands for it."""
    return dict(connection.execute(statement("copies")).fetchall())


def _sharing_work(connection: duckdb.DuckDBPyConnection) -> dict[str, list[str]]:
    """For each regrade, the runs that hold some of its work, itself among them, the earliest first."""
    sharing = defaultdict(list)
    for regrade, other in connection.execute(statement("sharing")).fetchall():
        sharing[regrade].append(other)
    return sharing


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
