"""One weekly job, step by step. Each step is a method of Lab, and so a command that a person could run."""

import contextlib
import dataclasses
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from cohortlab.analysis.factors import PACKAGES
from cohortlab.api import Lab
from cohortlab.concurrency import run_to_end
from cohortlab.errors import CohortlabError, LabError, Reason, did_you_mean
from cohortlab.gateway.accounts import Accounts
from cohortlab.history.comparison import stored_run
from cohortlab.history.database import open_history
from cohortlab.lab.folder import LabFolder
from cohortlab.notices import say
from cohortlab.options import RunOptions
from cohortlab.reporting.bisect import cause_in_words, unexplained, unnarrowed_in_words
from cohortlab.reporting.shifts import RunChange, broken_answers, shifts_of
from cohortlab.results.jobs import ANSWERS, SIDES, Job, all_jobs
from cohortlab.results.records import RunRecord, Side
from cohortlab.results.run_folder import RunFolder
from cohortlab.running import callers
from cohortlab.running.plan import Plan, make_plan
from cohortlab.sandbox.engine import ENGINE_ERRORS, Engine, connected
from cohortlab.text import count, money, some
from cohortlab.weekly import pruning
from cohortlab.weekly.settings import FILE, Latest, Settings
from cohortlab.weekly.verdict import ENDINGS, WEBHOOK, Status, Verdict, notify


def plan_job(lab: LabFolder, cohort: str | None, latest: Latest, rehearse: bool) -> dict[Side, Plan]:
    pinned = make_plan(lab, RunOptions(cohort=cohort, rehearse=rehearse))
    if pinned.cohort.floats or pinned.cohort.name == latest.cohort:
        raise LabError(f"{lab.root / FILE}: cohort: must be a pinned one, and another than latest.cohort.")
    cells = sorted(pinned.cells, key=lambda cell: cell.context == pinned.baseline)
    choices = (("suite", latest.suite), ("experiment", latest.experiment), ("context", latest.context))
    for key, wanted in choices:
        names = [{"suite": cell.suite.name, "experiment": cell.name, "context": cell.context}[key] for cell in cells]
        if wanted and wanted not in names:
            raise LabError(
                f"{lab.root / FILE}: latest.{key}: '{wanted}' is not in the matrix of {pinned.cohort.name}, so there "
                f"would be nothing to compare it with. {did_you_mean(wanted, names)}"
            )
        if wanted or key != "suite":
            cells = [cell for cell, name in zip(cells, names, strict=True) if name == (wanted or names[0])]
    options = RunOptions(
        cohort=latest.cohort,
        eval=[cell.eval.key for cell in cells],
        experiment=[cells[0].name] if cells[0].name in cells[0].suite.experiments else (),
        context=[cells[0].context],
        reps=max(cell.reps for cell in cells),
        rehearse=rehearse,
    )
    return {"pinned": pinned, "latest": make_plan(lab, options)}


def check_job(plans: Mapping[Side, Plan], stored: Accounts | None = None) -> None:
    for plan in plans.values():
        callers.check_keys(plan, ", or with make `REHEARSE=1`", stored)
        callers.check_prices(plan, stored)


class Week:
    def __init__(self, root: Path, settings: Settings, job: Job) -> None:
        self.lab, self.files, self.settings, self.job = Lab(root), LabFolder(root), settings, job
        self.runs = {side: RunFolder(root, job.run(side)) for side in SIDES}
        self.verdict = Verdict(job.name, job.rehearsal)
        self._images_before: list[str] = []
        self._unpriced = False
        self.budget, self.width = job.budget_usd or settings.budget_usd, settings.concurrency

    def run(self, start_engine: bool, gives_up: bool) -> Verdict:
        verdict = self.verdict
        if gives_up:
            fix = "See the log, then run `cohortlab weekly --resume`."
            self._problem("incomplete", f"It was cut short {self.job.starts - 1} times. {fix}")
        else:
            self._take_the_steps(start_engine)
        remarks, url = [], self.files.variables.get(WEBHOOK)
        if undelivered := url and notify(url.strip(), verdict):
            remarks.append(f"The webhook did not get the verdict: {undelivered}.")
        if verdict.status in ("failed", "incomplete"):
            again = "cohortlab weekly --resume" + " --rehearse" * self.job.rehearsal
            remarks.append(f"Once the cause is gone, finish it with `{again}`.")
        self.job.verdict = verdict.status
        self.job.save(self.lab.root)
        verdict.remarks, verdict.exit_code = remarks, ENDINGS[verdict.status][0] or (3 if undelivered else 0)
        return verdict

    def _take_the_steps(self, start_engine: bool) -> None:
        with self._noting_errors():
            cohort = self.job.cohort or self.settings.cohort
            plans = plan_job(self.files, cohort, self.settings.latest, self.job.rehearsal)
            check_job(plans)
            with connected(start_engine) as engine:
                self._begin(engine, plans["pinned"])
                if self._canary(plans["pinned"]):
                    self._measure(engine, "pinned", plans["pinned"])
                    with self._noting_errors():  # a new release that does not install must not cost the week's result
                        self._measure(engine, "latest", plans["latest"])
                    self._compare()
                    self._publish()
                    self._prune(engine)
        spent = self._spent(*SIDES)
        self.verdict.spent_usd = None if self._unpriced else spent
        apart = ", apart from calls whose cost cannot be read" * self._unpriced
        self.verdict.lines.append(f"Spent {money(spent)} of {money(self.budget)}{apart}.")

    def _begin(self, engine: Engine, pinned: Plan) -> None:
        self.job.cohort = pinned.cohort.name
        self._images_before = pruning.image_tags(engine)
        self.job.save(self.lab.root)

    def _canary(self, plan: Plan) -> bool:
        say(f"\n== The canary, on {plan.cohort.name}")
        evals = [cell.eval.key for cell in plan.cells]
        proofs = self.lab.canary(cohort=plan.cohort.name, eval=list(dict.fromkeys(evals)), concurrency=self.width)
        if red := [proof for proof in proofs if proof.problems]:
            say("\n".join(f"{proof.eval}: {problem}" for proof in red for problem in proof.problems))
            names = some([proof.eval for proof in red])
            self._problem("canary_failed", f"The canary is red on {names}, so no trial was started.")
        return not red

    def _measure(self, engine: Engine, side: Side, plan: Plan) -> None:
        name = self.job.run(side)
        if side not in self.job.done:
            say(f"\n== The run {name}, on {plan.cohort.name}")
            budget = self.budget - self._spent(*(other for other in SIDES if other != side))
            if budget <= 0:
                return self._problem("incomplete", f"The budget was spent before the run on {plan.cohort.name}.")
            asked: dict[str, Any] = dict(vars(plan.options))
            asked |= {"cohort": plan.cohort.name, "budget": budget, "concurrency": self.width}
            asked |= {"run": name, "skip_existing": True, "part_of": self.job.name, "side": side}
            run = self.lab.run(**asked)
            say("\n".join([str(run), *run.remarks]))
            used = run_to_end(pruning.tags_of_run(engine, self.files, plan, self.runs[side]))
            self.job.images_used = sorted({*self.job.images_used, *used})
            self.job.images_made = sorted({*self.job.images_made, *used.difference(self._images_before)})
            self.job.done += [] if run.exit_code else [side]
            self.job.save(self.lab.root)
        record = stored_run(self.lab.root, name).record
        self._unpriced |= any(trial.is_unpriced for trial in record.trials)
        self._note_the_ungraded(side, record)

    def _note_the_ungraded(self, side: Side, record: RunRecord) -> None:
        if broken_answers(record):
            if side == "latest" and self._needs_bisect(ANSWERS):
                with self._noting_errors():
                    self._replay_and_bisect(record)
            culprits = self.job.causes.get(ANSWERS, ()) if side == "latest" else ()
            self._problem("canary_failed", broken_answers(record, culprits))
        ungraded = [trial for trial in record.trials if not trial.is_graded]
        if reasons := [trial.reason or trial.outcome for trial in ungraded if trial.reason != Reason.CANARY_FAILED]:
            lacking = f"{count(len(reasons), 'trial')} ({', '.join(sorted(set(reasons)))})"
            self._problem("incomplete", f"On {record.cohort}, there is no grade for {lacking}.")

    def _replay_and_bisect(self, later: RunRecord) -> None:
        """No agent is paid for an eval whose own answer fails, so the pinned run's work stands in for the later run."""
        pinned, replay = self.job.run("pinned"), RunFolder(self.lab.root, f"{self.job.name}-replay")
        trials = self.runs["pinned"].record.trials
        left_out = {(trial.suite, trial.eval) for trial in later.trials if trial.reason == Reason.CANARY_FAILED}
        evals = left_out & {(trial.suite, trial.eval) for trial in trials if trial.outcome == "pass"}
        if not evals or any(self.files.suite(trial.suite).config.app_models for trial in trials):  # those would spend
            return
        shutil.rmtree(replay.path, ignore_errors=True)
        try:
            self.lab.regrade(pinned, cohort=later.cohort, run=replay.name, concurrency=self.width)
            self._bisect(ANSWERS, pinned, replay.name, [f"{suite}/{name}" for suite, name in evals])
        finally:
            shutil.rmtree(replay.path, ignore_errors=True)

    def _compare(self) -> None:
        with open_history(self.lab.root) as history:
            shifts = shifts_of(history, name := self.job.run("pinned"))
        pinned = next((each.comparison for each in shifts if each.comparison.after.name == name), None)
        if not pinned:
            self.verdict.lines.append("No earlier weekly run shares a graded cell with this one.")
        elif pinned.changes.unmatched:
            cells = count(pinned.changes.unmatched, "cell")
            self.verdict.lines.append(f"Not compared, with a grade in only one of the two pinned runs: {cells}.")
        for shift in shifts:
            with self._noting_errors():
                shift = self._bisected(shift)
            if shift.comparison.changes.dropped:
                self._problem("dropped", str(shift))
            elif shift.key in self.job.unnarrowed:
                self._problem("incomplete", str(shift))
            else:
                self.verdict.lines.append(str(shift))
            unnarrowed = self.job.unnarrowed.get(shift.key, [])
            found = {"culprits": [each for each in shift.culprits if each not in unnarrowed], "unnarrowed": unnarrowed}
            self.verdict.comparisons.append(shift.comparison.as_json() | found)

    def _bisected(self, shift: RunChange) -> RunChange:
        """It spends nothing, and its finding needs no statistics. So if packages differ, any fall is worth it."""
        comparison = shift.comparison
        fell = comparison.only([match for match in comparison.changes.matches if match.pair.change < 0])
        if (comparison.changes.dropped or PACKAGES in dict(fell.factors)) and self._needs_bisect(shift.key):
            self._bisect(shift.key, comparison.before.name, comparison.after.name)
        return dataclasses.replace(shift, culprits=self.job.causes.get(shift.key, ()))

    def _needs_bisect(self, key: str) -> bool:
        """A resumed job searches again where the last search could not narrow."""
        return key not in self.job.causes or key in self.job.unnarrowed

    def _bisect(self, key: str, before: str, after: str, evals: Sequence[str] = ()) -> None:
        say(f"\n== Bisecting {before} -> {after}")
        found = self.lab.bisect(before, after, eval=evals, concurrency=self.width)
        self.verdict.lines += unexplained(found)
        self.job.unnarrowed.pop(key, None)
        if unnarrowed := list(dict.fromkeys(map(unnarrowed_in_words, found.unnarrowed))):
            self.job.unnarrowed[key] = unnarrowed
        self.job.causes[key] = [*map(cause_in_words, found.culprits), *unnarrowed]
        self.job.save(self.lab.root)

    def _publish(self) -> None:
        trials = self.runs["pinned"].record.trials
        if any(trial.rehearsal for trial in trials):
            self.verdict.rehearsal = True
            self.verdict.lines.append("A rehearsal is not published. See it with `cohortlab view`.")
        elif any(trial.is_graded for trial in trials):
            self.verdict.published = bool(self.lab.publish(run=self.job.run("pinned")))

    def _prune(self, engine: Engine) -> None:
        root = self.lab.root
        old, kept = pruning.split(root, all_jobs(root, self.job.rehearsal), self.settings.keep_jobs)
        of_the_other_kind = pruning.split(root, all_jobs(root, not self.job.rehearsal), self.settings.keep_jobs)[1]
        snapshots = pruning.prune_snapshots(root, old, kept)
        images = pruning.prune_images(engine, root, old, [*kept, *of_the_other_kind])
        if snapshots or images:
            say(f"Pruned {count(snapshots, 'snapshot')} and {count(images, 'image layer')} of old weekly jobs.")

    def _spent(self, *sides: Side) -> float:
        return 0 if self.job.rehearsal else sum(self.runs[side].spent for side in sides)

    def _problem(self, status: Status, text: str) -> None:
        self.verdict.problems.append((status, text.replace(f"{self.lab.root}/", "")))

    @contextlib.contextmanager
    def _noting_errors(self) -> Iterator[None]:
        """Nobody watches this job, so an error must reach its verdict."""
        try:
            yield
        except (CohortlabError, *ENGINE_ERRORS) as error:
            self._problem("failed" if isinstance(error, LabError) else "incomplete", str(error))
