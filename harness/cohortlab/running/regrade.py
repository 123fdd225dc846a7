"""Applying today's graders to a run's saved work, as a new run that names its source."""

import datetime
import posixpath
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cohortlab.agents import load_agent
from cohortlab.environments.builder import Builder, Image
from cohortlab.environments.swaps import with_swaps
from cohortlab.errors import InfraError, LabError, Reason
from cohortlab.files import digest
from cohortlab.history.loading import read_run
from cohortlab.history.records import Grade, TrialRecord
from cohortlab.lab.lab import Lab
from cohortlab.policy import POLICY
from cohortlab.report.progress import Tally, progress
from cohortlab.running import canary, layout, pool
from cohortlab.running.bench import upstream_passages
from cohortlab.running.identity import harness_version, pins_of, with_recipe
from cohortlab.running.replay import Replayer, has_saved_work, load_submission, replayer
from cohortlab.running.store import RunStore
from cohortlab.sandbox.engine import Engine


@dataclass
class Regrade:
    lab: Lab
    source: Path
    cohort: str | None  # another one to replay the work on
    judge_model: str | None = None
    budget: float | None = None
    concurrency: int | None = None
    swaps: Sequence[str] = ()

    def __post_init__(self) -> None:
        self.before = read_run(self.source / "results.json")
        if self.before.kind == "import":
            raise LabError(f"The run '{self.source.name}' was imported, so it has no saved work to grade.")
        self.saved = [record for record in self.before.trials if has_saved_work(self.source, record)]
        kept = {record.trial_id for record in self.saved}
        # Grading only the trials that happen to be here would bias the rate.
        if lost := sum(bool(record.checks) and record.trial_id not in kept for record in self.before.trials):
            raise LabError(f"The snapshots of {lost} graded trials of '{self.source.name}' are not on this machine.")
        if not self.saved:
            raise LabError(f"The run '{self.source.name}' has no saved work to grade.")
        for record in self.saved:
            load_submission(self.source, record)  # it refuses work that is not whole, before anything is stored
        self.suites = {name: self.lab.suite(name) for name in dict.fromkeys(record.suite for record in self.saved)}
        for suite in self.suites.values():
            upstream_passages(suite, self.lab.variables)
        self.cohort = self.cohort or (self.before.cohort if self.swaps else None)
        cohort = self.lab.cohort(self.cohort or self.before.cohort, list(self.suites) if self.cohort else [])
        self.builder = Builder(with_swaps(cohort, self.suites.values(), self.swaps))
        self.is_replay = bool(self.cohort) or self.before.kind == "replay"
        if self.cohort:
            self.builder.check(self.builder.locks_for(self.suites.values()))
        else:
            suites = self.suites.values()
            servers = [self.builder.server_locks(suite, name) for suite in suites for name in suite.config.mcp]
            of_servers = [lock for locks in servers for lock in locks.values()]  # which stored answers may call
            self.builder.adopt(self.source / "inputs/locks", [*self.builder.locks_for(suites), *of_servers])

    async def execute(self, engine: Engine, folder: Path) -> RunStore:
        examples = {_image_key(record): record for record in self.before.trials if record.suite in self.suites}
        runtimes = {key: await self._image(engine, record, ()) for key, record in examples.items()}
        images = await self._as_the_agents_had_them(engine, examples) if self.cohort else {}
        cap = self.budget or self.builder.cohort.config.budget_usd
        async with replayer(engine, self.lab, self.judge_model, cap) as replaying:
            graders = {(record.suite, record.eval): replaying.grader(record)[1] for record in self.saved}
            vetting = canary.Vetting()
            for record in self.saved:  # in a replay, an answer that fails is the finding
                vetting.add(graders[record.suite, record.eval], pins_of(record), required=not self.is_replay)
            await vetting.run(engine, self.lab, self.builder, self.concurrency)

            def restated(record: TrialRecord) -> TrialRecord:
                """Under today's grader and environment. So is one with no work to grade, or it would leave its cell.

                Its files stay with the run that made them.
                """
                changes: dict[str, object] = {
                    "artifacts": posixpath.normpath(f"../{self.source.name}/{record.artifacts}")
                }
                if grader := graders.get((record.suite, record.eval)):
                    changes |= {"grader_hash": grader.hash, "proven": vetting.is_proven(grader, pins_of(record))}
                    changes["settings"] = with_recipe(record.settings, grader.suite)
                if image := images.get(_image_key(record)):
                    environment = image.environment
                    changes |= {"cohort": self.cohort, "env_id": environment.env_id, "os_id": environment.os_id}
                return record.model_copy(update=changes)

            store = self._open_store(folder, images, list(map(restated, self.before.trials)))

            async def regrade(record: TrialRecord) -> None:
                if why := vetting.objection(graders[record.suite, record.eval], pins_of(record)):
                    grade, reason = _ungraded(InfraError(Reason.CANARY_FAILED, why))
                else:
                    grade, reason = await _grade(replaying, self.source, record, runtimes[_image_key(record)], folder)
                store.add(after := restated(record).model_copy(update={**dict(grade), "reason": reason}))
                report(after)

            try:
                concurrency = self.concurrency or pool.default_concurrency(engine, graders.values(), "grading")
                with progress(Tally(len(self.saved), lambda: replaying.bench.budget.spent or None)) as report:
                    await pool.each(self.saved, regrade, concurrency)
            finally:
                store.finish()
        return store

    async def _as_the_agents_had_them(self, engine: Engine, examples: dict[str, TrialRecord]) -> dict[str, Image]:
        """The new cohort's packages under the CLI that did the work, so that only the former count as changed."""
        images = {}
        for key, record in examples.items():
            if packages := load_agent(str(record.agent)).packages:
                self.builder.adopt(self.source / "inputs/locks", [self.builder.agent_lock(packages)])
            images[key] = await self._image(engine, record, packages)
        return images

    async def _image(self, engine: Engine, record: TrialRecord, agent: Sequence[str]) -> Image:
        return await self.builder.image(engine, self.suites[record.suite], agent, pins=pins_of(record))

    def _open_store(self, folder: Path, images: dict[str, Image], trials: Sequence[TrialRecord]) -> RunStore:
        """Every trial starts as not run, apart from those with nothing to grade, which stay as they were."""
        waiting = {**dict(Grade(outcome="not_run", detail="the regrade was interrupted")), "reason": Reason.INTERRUPTED}
        kept = {record.trial_id for record in self.saved}
        records = [each.model_copy(update=waiting if each.trial_id in kept else {}) for each in trials]
        changes = {
            "kind": "replay" if self.is_replay else "regrade",
            "source": self.source.name,
            "cohort": self.builder.cohort.name,
            "started_at": datetime.datetime.now(datetime.UTC),
            "finished_at": None,
            "harness_version": harness_version(),
            "environments": layout.distinct(
                [*self.before.environments, *(image.environment for image in images.values())]
            ),
            "trials": [],
        }
        shutil.copytree(
            self.source / "inputs", folder / "inputs", ignore=shutil.ignore_patterns("plan.json"), dirs_exist_ok=True
        )
        store = RunStore(
            folder, self.before.model_copy(update=changes), all(each.rehearsal for each in records), records
        )
        layout.keep_inputs(store, self.builder, [])
        return store


async def _grade(
    replaying: Replayer, run: Path, record: TrialRecord, image: Image, folder: Path
) -> tuple[Grade, Reason | None]:
    try:
        return await replaying.grade(run, record, image, folder / "trials" / record.trial_id), None
    except InfraError as fault:
        return _ungraded(fault)


def _ungraded(fault: InfraError) -> tuple[Grade, Reason | None]:
    return Grade(outcome=POLICY[fault.reason].outcome, detail=str(fault)), fault.reason


def _image_key(record: TrialRecord) -> str:
    return digest(record.suite, record.agent, pins_of(record))
