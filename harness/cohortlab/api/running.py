"""Making a run: of new trials, or of saved work that is graded again."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

from cohortlab.analysis.factors import changed_keys
from cohortlab.analysis.stopping import StoppingRule
from cohortlab.concurrency import run_to_end
from cohortlab.environments.builder import Builder
from cohortlab.errors import LabError, Reason
from cohortlab.history.comparison import stored_run
from cohortlab.history.database import Row, open_history
from cohortlab.history.scorecard import scorecard_of
from cohortlab.lab.folder import LabFolder
from cohortlab.options import RegradeOptions, RunOptions
from cohortlab.policy import exit_code
from cohortlab.reporting import Report
from cohortlab.reporting.gates import apply_gates, check_gate_options
from cohortlab.reporting.plan import Estimate
from cohortlab.reporting.scorecard import ScorecardReport
from cohortlab.results.records import RunRecord, TrialRecord
from cohortlab.results.run_folder import RunFolder
from cohortlab.running import resume
from cohortlab.running.plan import make_plan
from cohortlab.running.regrade import Regrade
from cohortlab.running.run import check_run, run_arms
from cohortlab.sandbox.engine import connected
from cohortlab.text import count, table


@dataclass(repr=False)
class Run(Report):
    """A stored run. A dry run has no name and no trials, and has an `estimate`."""

    name: str
    record: RunRecord
    shown: Report  # its scorecard, or its estimate

    @cached_property
    def trials(self) -> list[TrialRecord]:
        """By suite, eval, experiment, context and rep, whether or not they got a grade."""
        return sorted(self.record.trials, key=attrgetter("suite", "eval", "experiment", "context", "rep"))

    @property
    def estimate(self) -> Estimate | None:
        return self.shown if isinstance(self.shown, Estimate) else None

    def as_json(self) -> object:
        return self.shown

    def __str__(self) -> str:
        return str(self.shown)


@dataclass(repr=False)
class Regraded(Run):
    regraded: int  # how many trials had work to grade
    flipped: list[Row]  # those whose outcome changed, each with what it `was`, is `now`, and the `checks` that moved

    def as_json(self) -> object:
        return {"run": self.name, "source": self.record.source, "flipped": self.flipped}

    def __str__(self) -> str:
        graded = f"Graded {count(self.regraded, 'trial')} of {self.record.source} again, as {self.name}"
        rows = [[*list(row.values())[:-1], ", ".join(row["checks"])] for row in self.flipped]
        flips = [table(list(self.flipped[0]), rows)] if rows else []
        return "\n\n".join([f"{graded}: {len(rows)} flipped.", *flips, str(self.shown)])


def run(lab: LabFolder, options: RunOptions) -> Run:
    if options.skip_existing and not options.run:
        raise LabError("--skip-existing finishes the run that --run names. Name one.")
    if options.against is not None and options.against == options.run:
        raise LabError("--against names this very run. Name an earlier one.")
    folder = RunFolder.for_new_run(lab.root, options.run, "", options.skip_existing) if options.run else None
    plan = make_plan(lab, resume.resumed_options(folder, options) if folder and folder.exists else options)
    builder = Builder(plan.cohort)
    check_gate_options(lab.root, options)
    if options.dry_run:
        check_run(lab, plan, builder, folder)
        with open_history(lab.root) as history:
            return Run("", RunRecord(cohort=plan.cohort.name, planned=plan.trial_count), Estimate.of(history, plan))
    rule = (
        StoppingRule(plan.rounds, plan.baseline, plan.comparisons).after_round if plan.options.until_decided else None
    )
    folder = run_arms(lab, plan, builder, folder, RunRecord(part_of=options.part_of, side=options.side), rule)
    card = _scorecard(folder)
    result = _with_its_ending(Run(folder.name, folder.record, card))
    if options.wants_gates:
        apply_gates(lab.root, card, options, result)
    return result


def regrade(lab: LabFolder, options: RegradeOptions) -> Regraded:
    job = Regrade(lab, stored_run(lab.root, options.source), options)
    claim = RunFolder.for_new_run(lab.root, options.run, "regrade").claimed(named=bool(options.run))
    with claim as folder, connected(options.start_engine) as engine:
        run_to_end(job.execute(engine, folder))
    flipped = [
        after.model_dump(include={"suite", "eval", "experiment", "context", "rep"})
        | {"was": before.outcome, "now": after.outcome, "checks": changed_keys(*map(_verdicts, (before, after)))}
        for after in folder.record.trials
        if (before := job.saved.get(after.trial_id, after)).outcome != after.outcome
    ]
    return _with_its_ending(Regraded(folder.name, folder.record, _scorecard(folder), len(job.saved), flipped))


def _scorecard(folder: RunFolder) -> ScorecardReport:
    with open_history(folder.root) as history:
        return ScorecardReport(**vars(scorecard_of(history, folder.name)))


def _with_its_ending[R: "Run"](run: R) -> R:
    """The exit code, and what to do about the trials that have no grade."""
    reasons, remarks = Counter(trial.reason for trial in run.record.trials if trial.reason), []
    if run.record.missing:
        remarks.append(f"\nThe run is unfinished: it has no record of {count(run.record.missing, 'trial')}.")
    if reasons:
        causes = ", ".join(f"{number} {reason}" for reason, number in reasons.most_common())
        remarks.append(
            f"\nNo grade for {count(reasons.total(), 'trial')} ({causes}). See `cohortlab status {run.name} --failed`."
        )
    if reasons and run.record.kind == "run":
        again = f"cohortlab run --run {run.name} --skip-existing" + " --budget USD" * (Reason.RUN_BUDGET in reasons)
        remarks.append(f"Once the cause is gone, finish it with `{again}`.")
    run.remarks, run.exit_code = remarks, 3 if run.record.missing else exit_code(reasons) if reasons else 0
    return run


def _verdicts(record: TrialRecord) -> dict[str, bool | None]:
    return {check.name: check.passed for check in record.checks}
