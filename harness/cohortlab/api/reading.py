"""Reading results. It imports little, since these commands are to feel instant."""

import os
from pathlib import Path

import duckdb

from cohortlab.analysis.lift import Bands
from cohortlab.errors import LabError
from cohortlab.files import read_text
from cohortlab.history.database import History, open_history, statement
from cohortlab.history.scorecard import group_rows, scorecard_of
from cohortlab.notices import say
from cohortlab.options import ScorecardOptions, StatusOptions
from cohortlab.reporting.groups import Groups, irregular_runs
from cohortlab.reporting.scorecard import REHEARSAL, ScorecardReport, Status, progress_of
from cohortlab.results.run_folder import RunFolder
from cohortlab.results.trial_folder import TrialFolder


def scorecard(root: Path, options: ScorecardOptions) -> ScorecardReport | Groups:
    is_pooled, bands = options.all or len(options.run) > 1, Bands(*options.bands or ())
    if options.all and options.run:
        raise LabError("--all takes every measured run, so name none beside it.")
    if is_pooled and options.wants_gates:
        raise LabError("A gate is for one run. Name just one.")
    if options.wants_gates:
        from cohortlab.reporting.gates import apply_gates, check_gate_options

        check_gate_options(root, options)
    with open_history(root) as history:
        groups = _groups(history, options) if is_pooled or options.by else None
        if groups and not options.wants_gates:
            return groups
        card = scorecard_of(history, next(iter(options.run), None), options.baseline, bands, options.k)
    result = groups or ScorecardReport(**vars(card))
    if options.wants_gates:
        apply_gates(root, card, options, result)
    return result


def _groups(history: History, options: ScorecardOptions) -> Groups:
    if options.baseline or options.bands:
        raise LabError("--baseline and --bands are for the lift, which the scorecard of one run shows, without --by.")
    by = list(dict.fromkeys(options.by)) or ["run"]
    if options.all:
        runs = history.rows("FROM stored.runs WHERE run IN (SELECT run FROM measured) ORDER BY run")
        notes = irregular_runs(history)
    else:
        runs = [history.run(name) for name in options.run or [None]]
        notes = [f"{run['run']}: {progress_of(run)}." for run in runs if run["copy_of"] or not run["finished"]]
    names = [run["run"] for run in runs]
    if "run" not in by and not options.all and history.overlap(names):
        raise LabError(
            "Some of these runs graded the same work, which would count twice. Add `--by run`, or use --all."
        )
    rows = group_rows(history, None if options.all else names, by, options.k)
    notes += [f"{run['run']}: {note}" for run in runs for note in run["notes"] or ()]
    return Groups(names, by, rows, notes + [REHEARSAL] * any(row["rehearsal"] for row in rows), options.all)


def status(root: Path, options: StatusOptions) -> Status:
    with open_history(root) as history:
        run = history.run(options.run)
        query = "SELECT outcome, reason, count(*) AS trials FROM trials WHERE run = $run GROUP BY ALL ORDER BY ALL"
        result, folder = Status(run, history.rows(query, run=run["run"])), RunFolder(root, run["run"])
        result.failed = history.rows(statement("failures"), run=folder.name) if options.failed else None
    here = Path(os.path.relpath(folder.path))
    for row in result.failed or ():
        transcript = TrialFolder(here / str(row.pop("artifacts"))).transcript
        row["transcript"] = str(transcript) if transcript.is_file() else None
    return result


def sql(root: Path, text: str) -> duckdb.DuckDBPyRelation:
    """The database stays open, as it is now, for as long as the relation is kept."""
    is_file = text.lower().endswith(".sql") and (" " not in text or os.path.exists(text))
    query, history = read_text(Path(text)) if is_file else text, open_history(root)
    for note in irregular_runs(history):
        say(note)
    try:
        return history.connection.sql(query)
    except duckdb.Error as error:
        raise LabError(f"{text}: " * is_file + str(error)) from None
