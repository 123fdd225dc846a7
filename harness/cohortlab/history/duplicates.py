"""One record for each trial, in a results.json that has several, as a git merge can leave."""

from cohortlab.analysis.lift import grouped
from cohortlab.errors import LabError
from cohortlab.history.records import RunRecord, TrialRecord


def without_duplicates(run: RunRecord) -> RunRecord:
    """A plan has one trial in each place. An import has no plan, so its trials go by their ids too."""

    def place(trial: TrialRecord) -> tuple[object, ...]:
        return trial.suite, trial.eval, trial.experiment, trial.context, trial.rep, run.planned or trial.trial_id

    if len(set(map(place, run.trials))) == len(run.trials):
        return run
    trials = []
    for records in grouped(run.trials, place).values():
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
