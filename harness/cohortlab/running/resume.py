"""Picking a run up again: what it was asked to do, what it has done, and whether the lab is still the same."""

import dataclasses
import datetime
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from cohortlab.analysis.factors import arrow, changed_keys, versions_in
from cohortlab.errors import LabError
from cohortlab.options import RunOptions, Selection
from cohortlab.results.records import LOCKED_ECOSYSTEMS, Identity, RunRecord, TrialRecord
from cohortlab.results.run_folder import RunFolder
from cohortlab.results.trial_folder import TrialFolder
from cohortlab.running.identity import PreparedCell
from cohortlab.running.plan import Plan

NAMES = {
    "rehearsal": "whether it is a rehearsal",
    "cohort": "the cohort",
    "agent": "the agent",
    "model": "the model",
    "task_hash": "the prompt, the starting files or the suite's settings",
    "grader_hash": "the grader (`cohortlab regrade` applies a new one)",
}
CLOCK_SKEW = datetime.timedelta(minutes=5)  # between a worker and the coordinator
PARTS = {"context_parts": "", "settings": "the setting ", "limits": "the limit "}


def resumed_options(run: RunFolder, given: RunOptions) -> RunOptions:
    """What it was asked to do, where this command does not say."""
    return replace(given, **{key: value for key, value in run.plan()[0].items() if not getattr(given, key)})


def refuse_new_cells(run: RunFolder, plan: Plan) -> None:
    options, known = run.plan()
    changes = ["the judge's model"] * (plan.options.judge_model != options["judge_model"])
    changes += ["--with"] * (list(plan.options.with_) != options.get("with_", []))
    for cell in (cell for cell in plan.cells if cell.key not in known):
        experiment = cell.experiment
        now = {"model": experiment.model, "agent": experiment.agent, "context": cell.context, "eval": cell.eval.id}
        new = [f"the {key} ({v})" for key, v in now.items() if all(each[key] != v for each in known.values())]
        changes += new or [f"the cell {cell.key}"]
    _refuse(run, changes)


def done_so_far(run: RunFolder, ready: Sequence[PreparedCell]) -> RunRecord:
    """A trial's own file is never older than results.json, which a kill may have left behind."""
    header, folders = run.read(), run.trials_on_disk()
    records = {record.trial_id: record for record in header.trials}
    for folder in folders:
        if (record := folder.record()) and folder.path == run.trial(record).path:
            stored = records.get(record.trial_id)
            records[record.trial_id] = stored if stored and not stored.reason else record
    for folder in folders:
        if work := folder.saved_work():
            _refuse_anothers_work(run, header, folder, work, records.get(work.trial_id))
    _refuse_changes(run, ready, header, records.values())
    # A canary may have run since, and a cell's trials must not part over that.
    proven = {RunFolder.place_of(prepared.cell.key, ""): prepared.proven for prepared in ready}
    trials = [
        each.model_copy(update={"proven": proven.get(str(each.artifacts).removesuffix(str(each.rep)), each.proven)})
        for each in records.values()
    ]
    return header.model_copy(update={"trials": trials})


def keep_plan(run: RunFolder, plan: Plan, ready: Sequence[PreparedCell]) -> None:
    """A resume that narrows the selectors does not narrow the run."""
    asked = {each.name: getattr(plan.options, each.name) for each in dataclasses.fields(Selection)}
    options, cells = run.plan() if run.exists else (asked | {"cohort": plan.cohort.folder.name}, {})
    options |= {key: asked[key] for key in ("reps", "budget") if asked[key]}
    run.keep_plan(options, cells | {each.cell.key: each.identity.model_dump() for each in ready})


def _refuse_changes(
    run: RunFolder, ready: Sequence[PreparedCell], header: RunRecord, records: Iterable[TrialRecord]
) -> None:
    """A grader that has graded nothing yet may change, as it must after failing the canary."""
    graded = {(record.suite, record.eval) for record in records if not record.reason}
    before, known, changes = {each.env_id: each for each in header.environments}, run.plan()[1], []
    for prepared in ready:
        old, new = Identity(**known[prepared.cell.key]), prepared.identity
        if (new.suite, new.eval) not in graded:
            old = old.model_copy(update={"grader_hash": new.grader_hash})
        changes += [name for key, name in NAMES.items() if getattr(old, key) != getattr(new, key)]
        for key, name in PARTS.items():
            changes += [f"{name}{part}" for part in changed_keys(getattr(old, key), getattr(new, key))]
        if old.env_id != new.env_id:
            sides = (
                versions_in(each, LOCKED_ECOSYSTEMS) for each in (before[str(old.env_id)], prepared.image.environment)
            )
            changes += [f"the package {name}" for _, name in changed_keys(*sides)]
    _refuse(run, changes)


def refuse_other_routes(
    run: RunFolder, records: Iterable[TrialRecord], machines: Iterable[Mapping[tuple[str, str], str]]
) -> None:
    """Only work that stays in the run binds it, so a run whose account never worked may take another."""
    had: dict[tuple[str, str], set[str]] = {}
    for record in records:
        if record.route and record.snapshot_hash:
            had.setdefault((record.suite, record.experiment), set()).add(record.route)
    changes = (
        (before, route)
        for routes in machines
        for key, route in routes.items()
        if route not in (before := had.get(key, {route}))
    )
    _refuse(run, [arrow("the route", " and ".join(sorted(before)), route) for before, route in changes])


def _refuse(run: RunFolder, changes: list[str]) -> None:
    if changes:
        raise LabError(
            f"The run '{run.name}' cannot be resumed, since its trials would not be alike. Changed: "
            f"{'; '.join(list(dict.fromkeys(changes))[:10])}. Undo that, or start a new run."
        )


def _refuse_anothers_work(
    run: RunFolder, header: RunRecord, folder: TrialFolder, work: TrialRecord, record: TrialRecord | None
) -> None:
    """Work that is yet to be graded must be whole. And results.json may have come through git, from a namesake."""
    is_older = work.started_at and header.started_at and work.started_at < header.started_at - CLOCK_SKEW
    if is_older or (record and not record.reason and record.started_at != work.started_at):
        raise LabError(
            f"The run '{run.name}' cannot be resumed: {folder.path} is of another run than its results.json. "
            "Restore that run's files, or start a new run."
        )
    if not record or record.reason:
        folder.require_work_of(work)
