"""What a run is compared with, and each comparison in plain words."""

from collections.abc import Sequence
from dataclasses import dataclass

from cohortlab.analysis.changes import changes_between
from cohortlab.errors import Reason
from cohortlab.history.choosing import earlier_run, job_of, twin_of
from cohortlab.history.database import History
from cohortlab.reporting.comparison import ComparisonReport, left_out_of
from cohortlab.results.jobs import find_job
from cohortlab.results.records import RunRecord
from cohortlab.results.run_folder import RunFolder
from cohortlab.text import points, some


@dataclass(frozen=True)
class RunChange:
    title: str
    comparison: ComparisonReport
    culprits: Sequence[str] = ()  # what bisect found

    def __str__(self) -> str:
        return " ".join(filter(None, [f"{self.title}: {self.figure}.", self.finding, self.cause]))

    @property
    def key(self) -> str:
        return f"{self.comparison.before.name} {self.comparison.after.name}"

    @property
    def figure(self) -> str:
        return f"{points(self.comparison.changes.overall.estimate)} points"

    @property
    def finding(self) -> str:
        return " ".join([self._movement, *left_out_of(self.comparison)])

    @property
    def _movement(self) -> str:
        changes = self.comparison.changes
        margin = f"between {points(changes.overall.low)} and {points(changes.overall.high)} points"
        fell = [
            f"{each.name} ({each.pair.before} to {each.pair.after})" for each in changes.moved if each.pair.change < 0
        ]
        if changes.overall.direction == "hurts":
            return f"A clear drop: the true change is {margin}."
        if fell:
            return f"A clear drop in {some(fell, 3)}. Overall, the true change is {margin}."
        if changes.overall.direction == "helps":
            return f"A clear rise: the true change is {margin}."
        return f"No clear change: the true one is {margin}."

    @property
    def cause(self) -> str | None:
        """None where nothing moved, and so nothing needs one."""
        comparison = self.comparison
        if self.culprits:
            return f"Work that used to pass is broken by {some(self.culprits)}."
        if not comparison.changes.beyond_noise:
            return None
        if comparison.attribution == "cause":
            name, details = comparison.factors[0]
            return f"The only recorded difference is in the {name}: {some(details, 4)}."
        if comparison.attribution == "confounded":
            return (
                f"No one cause can be named, since these all differ: {', '.join(f.name for f in comparison.factors)}."
            )
        if comparison.attribution == "elsewhere":
            return f"No cause can be named: the {comparison.factors[0].name} differs, but not in all that moved."
        if comparison.attribution == "unknown":
            return "An imported run records too little to name a cause."
        return "Nothing recorded differs, which leaves the provider or chance."


def broken_answers(record: RunRecord, culprits: Sequence[str] = ()) -> str:
    """Empty unless the run left out evals whose own right answer fails."""
    evals = sorted({trial.eval_key for trial in record.trials if trial.reason == Reason.CANARY_FAILED})
    cause = f" Work that used to pass is broken by {some(culprits)}." if culprits else ""
    return f"On {record.cohort}, even the right answer fails {some(evals)}.{cause}" if evals else ""


def causes_of(history: History, run: str) -> dict[str, list[str]]:
    """What bisect found, if a weekly job on this machine made the run."""
    job = (name := job_of(history, run)) and find_job(history.root, name)
    return job.causes if job else {}


def shifts_of(history: History, run: str) -> list[RunChange]:
    """Against the run before it. For a weekly job, also between its cohorts, and of `latest` against last week's."""
    name = job_of(history, run)
    pairs = [("Since the last weekly run" if name else "Since the previous run", earlier_run(history, run), run)]
    if twin := twin_of(history, run):
        pairs += [
            ("On the newest releases, against the pinned ones", run, twin),
            ("On the newest releases, since the last weekly run", earlier_run(history, twin), twin),
        ]
    causes = causes_of(history, run)
    shifts = []
    for title, first, second in pairs:
        if first:
            before, after = RunFolder(history.root, first), RunFolder(history.root, second)
            if (changes := changes_between(before.record.trials, after.record.trials)).matches:
                shifts.append(
                    RunChange(title, ComparisonReport(before, after, changes), causes.get(f"{first} {second}", ()))
                )
    return shifts
