"""Reading a run's record: checking it, upgrading it, and mending what a git merge can leave."""

import json
import re
from pathlib import Path

from pydantic import ValidationError

from cohortlab.collector import uncollected
from cohortlab.errors import LabError
from cohortlab.files import read_text
from cohortlab.results.records import SCHEMA_VERSION, RunRecord, TrialRecord


def read_record(path: Path, name: str) -> RunRecord:
    with uncollected():
        record = _with_role(_parse(path), name)
        try:
            return _without_duplicates(record)
        except LabError as error:
            raise LabError(f"{path}: {error}") from None


def _parse(path: Path) -> RunRecord:
    text = read_text(path)
    try:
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


def _with_role(run: RunRecord, name: str) -> RunRecord:
    """A record that has no `role` is from a time when a run's name said what it was for."""
    if "role" in run.model_fields_set:
        return run
    name = str(run.source) if run.kind in ("regrade", "replay") else name
    if weekly := re.fullmatch(r"(weekly-\d{8}-\d{6})-(pinned|latest)", name):
        return run.model_copy(update={"part_of": weekly[1], "side": weekly[2]})
    return run.model_copy(update={"role": "study", "part_of": "bisect"}) if name.startswith("swap-") else run


def _without_duplicates(run: RunRecord) -> RunRecord:
    """A plan has one trial in each place. An import has no plan, so its trials go by their ids too."""

    def place(trial: TrialRecord) -> tuple[object, ...]:
        return trial.suite, trial.eval, trial.experiment, trial.context, trial.rep, run.planned or trial.trial_id

    if len(set(map(place, run.trials))) == len(run.trials):
        return run
    places: dict[object, list[TrialRecord]] = {}
    for trial in run.trials:
        places.setdefault(place(trial), []).append(trial)
    trials = []
    for records in places.values():
        distinct = [record for number, record in enumerate(records) if record not in records[:number]]
        trials += distinct if run.kind == "import" else [_standing(distinct)]
    return run.model_copy(update={"trials": trials})


def _standing(records: list[TrialRecord]) -> TrialRecord:
    """As in a resume, a grade replaces a record that has none, and a later attempt an earlier one."""
    graded = [record for record in records if record.outcome not in ("infra_error", "not_run")]
    if len(graded) > 1:
        first = graded[0]
        raise LabError(
            f"it has {len(graded)} different records of {first.suite}/{first.eval}, {first.experiment}, "
            f"{first.context}, rep {first.rep}, as a merge can leave. Keep the records of one side."
        )
    return graded[0] if graded else max(records, key=lambda each: each.started_at.timestamp() if each.started_at else 0)
