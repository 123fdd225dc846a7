"""Picking a run up again: what it was asked to do, what it has done, and whether the lab is still the same."""

import dataclasses
import datetime
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from cohortlab.analysis.factors import versions_in
from cohortlab.errors import LabError
from cohortlab.files import write_atomically
from cohortlab.history.loading import read_run
from cohortlab.history.records import LOCKED_ECOSYSTEMS, Environment, Identity, RunRecord, TrialRecord
from cohortlab.running.folder import read_calls
from cohortlab.running.identity import Setting
from cohortlab.running.plan import Plan
from cohortlab.running.saved_work import require_own_work
from cohortlab.running.selection import Selection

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


class Earlier:
    """A run that an earlier process began."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if not (file := folder / "inputs/plan.json").is_file():
            raise LabError(f"The run '{folder.name}' cannot be resumed: only its results.json is on this machine.")
        self._plan = json.loads(file.read_bytes())

    def selection(self, given: Selection) -> Selection:
        """What it was asked to do, where this command does not say."""
        stored = Selection(**self._plan["selection"])
        return dataclasses.replace(stored, **{key: value for key, value in vars(given).items() if value})

    def refuse_new_cells(self, plan: Plan) -> None:
        known: dict[str, dict[str, object]] = self._plan["cells"]
        changes = []
        if plan.selection.judge_model != self._plan["selection"]["judge_model"]:
            changes.append("the judge's model")
        if list(plan.selection.swaps) != self._plan["selection"].get("swaps", []):
            changes.append("--with")
        for cell in plan.cells:
            if cell.key not in known:
                now = {
                    "model": cell.experiment.model,
                    "agent": cell.experiment.agent,
                    "context": cell.context,
                    "eval": cell.eval.id,
                }
                new = [
                    f"the {key} ({value})"
                    for key, value in now.items()
                    if all(each[key] != value for each in known.values())
                ]
                changes += new or [f"the cell {cell.key}"]
        self._refuse(changes)

    def refuse_changes(self, settings: Sequence[Setting], header: RunRecord, records: Sequence[TrialRecord]) -> None:
        """A grader that has graded nothing yet may change, as it must after failing the canary."""
        graded = {(record.suite, record.eval) for record in records if not record.reason}
        before = {each.env_id: each for each in header.environments}
        changes = []
        for setting in settings:
            old, new = Identity(**self._plan["cells"][setting.cell.key]), setting.identity
            if (new.suite, new.eval) not in graded:
                old = old.model_copy(update={"grader_hash": new.grader_hash})
            changes += [name for key, name in NAMES.items() if getattr(old, key) != getattr(new, key)]
            for key, name in PARTS.items():
                changes += [f"{name}{part}" for part in _differing(getattr(old, key), getattr(new, key))]
            if old.env_id != new.env_id:
                versions = map(_versions, (before[str(old.env_id)], setting.image.environment))
                changes += [f"the package {name}" for name in _differing(*versions)]
        self._refuse(changes)

    def _refuse(self, changes: list[str]) -> None:
        if changes:
            raise LabError(
                f"The run '{self.folder.name}' cannot be resumed, since its trials would not be alike. Changed: "
                f"{'; '.join(list(dict.fromkeys(changes))[:10])}. Undo that, or start a new run."
            )

    def load(self) -> tuple[RunRecord, list[TrialRecord]]:
        """A trial's own file is never older than results.json, which a kill may have left behind."""
        header = read_run(self.folder / "results.json")
        records = {record.trial_id: record for record in header.trials}
        for file in self.folder.glob("trials/**/trial.json"):
            record = _read_record(file)
            stored = records.get(record.trial_id)
            if file.parent == self.folder / str(record.artifacts) and (not stored or stored.reason):
                records[record.trial_id] = record
        for file in self.folder.glob("trials/**/work.json"):
            self._refuse_anothers_work(file, header, records)
        return header.model_copy(update={"trials": []}), list(records.values())

    def _refuse_anothers_work(self, file: Path, header: RunRecord, records: Mapping[str, TrialRecord]) -> None:
        """Work that is yet to be graded must be whole. And results.json may have come through git, from a namesake."""
        work = _read_record(file)
        record = records.get(work.trial_id)
        is_older = work.started_at and header.started_at and work.started_at < header.started_at - CLOCK_SKEW
        if is_older or (record and not record.reason and record.started_at != work.started_at):
            raise LabError(
                f"The run '{self.folder.name}' cannot be resumed: {file.parent} is of another run than its "
                "results.json. Restore that run's files, or start a new run."
            )
        if not record or record.reason:
            require_own_work(file.parent, work)

    @property
    def spent(self) -> float:
        return sum(
            call.cost_usd or 0 for file in self.folder.glob("trials/**/calls.jsonl") for call in read_calls(file)
        )

    @property
    def cells(self) -> dict[str, object]:
        return dict(self._plan["cells"])


def keep_plan(folder: Path, plan: Plan, settings: Sequence[Setting], earlier: Earlier | None) -> None:
    """A resume that narrows the selectors does not narrow the run."""
    selection = dataclasses.replace(plan.selection, cohort=plan.cohort.name)
    if earlier:
        selection = earlier.selection(Selection(reps=selection.reps, budget=selection.budget))
    cells = (earlier.cells if earlier else {}) | {each.cell.key: each.identity.model_dump() for each in settings}
    write_atomically(folder / "inputs/plan.json", json.dumps({"selection": vars(selection), "cells": cells}))


def _read_record(file: Path) -> TrialRecord:
    try:
        return TrialRecord.model_validate_json(file.read_bytes())
    except ValueError:
        raise LabError(f"{file}: is damaged. Restore it, or remove its folder to have that trial run again.") from None


def _differing(old: dict[str, object], new: dict[str, object]) -> Iterator[str]:
    return (key for key in sorted({*old, *new}) if old.get(key) != new.get(key))


def _versions(environment: Environment) -> dict[str, object]:
    return {name: version for (_, name), version in versions_in(environment, LOCKED_ECOSYSTEMS).items()}
