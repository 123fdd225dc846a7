"""The life of one trial."""

import asyncio
import dataclasses
import datetime
import importlib.metadata
import json
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from cohortlab.agents import Job
from cohortlab.agents.output import Log
from cohortlab.environments.builder import Image
from cohortlab.errors import InfraError, Reason
from cohortlab.files import digest, under
from cohortlab.gateway import ledger
from cohortlab.gateway.budget import Budget
from cohortlab.gateway.grant import PORT, Grant
from cohortlab.gateway.providers import Upstream
from cohortlab.gateway.server import Gateway
from cohortlab.grading.grade import Submission, grade
from cohortlab.history.records import Grade, Identity, StoppedBy, TrialRecord
from cohortlab.policy import POLICY
from cohortlab.running.delivery import Delivery
from cohortlab.running.plan import Cell
from cohortlab.sandbox import snapshot
from cohortlab.sandbox.container import WORKSPACE, trial_container
from cohortlab.sandbox.engine import Engine
from cohortlab.transcript import Transcript

STALLED_S = 120


@dataclass(frozen=True)
class Bench:
    """What a run's trials share."""

    engine: Engine
    gateway: Gateway
    budget: Budget
    upstreams: Callable[[Cell], Mapping[str, Upstream]]
    folder: Path


@dataclass(frozen=True, eq=False)
class Trial:
    cell: Cell
    rep: int
    cohort: str
    rehearsal: bool
    image: Image
    grading_image: Image  # the same, without the agent's CLI

    @property
    def identity(self) -> Identity:
        cell, environment = self.cell, self.image.environment
        settings = cell.experiment.model_dump(exclude={"contexts", "reps"}, exclude_defaults=True)
        fixed = {
            "task_hash": digest(cell.eval.prompt, cell.eval.start_hash, cell.suite.config.env, cell.suite.config.state),
            "context_hash": cell.context.hash,
            "experiment_hash": digest(settings),
            "limits": {**cell.limits.model_dump(), "max_turns": cell.experiment.max_turns},
            "env_id": environment.env_id,
            "rehearsal": self.rehearsal,
            "rep": self.rep,
        }
        versions = {package.name: package.version for package in environment.packages if package.ecosystem == "npm"}
        return Identity.model_validate(
            {
                **fixed,
                "trial_id": digest(fixed, cell.key),
                "suite": cell.suite.name,
                "eval": cell.eval.id,
                "category": cell.eval.category,
                "experiment": cell.name,
                "agent": cell.experiment.agent,
                "agent_version": versions.get(cell.agent.packages[0]) if cell.agent.packages else None,
                "model": cell.experiment.model,
                "context": cell.context.name,
                "cohort": self.cohort,
                "start_hash": cell.eval.start_hash,
                "proven": cell.eval.proven,
                "os_id": environment.os_id,
                "grader_hash": cell.grader.hash,
                "harness_version": harness_version(),
                "artifacts": f"trials/{cell.key}/{self.rep}",
            }
        )

    def not_run(self, reason: Reason, detail: str) -> TrialRecord:
        return TrialRecord(**dict(self.identity), outcome="not_run", reason=reason, detail=detail)


@cache
def harness_version() -> str:
    return importlib.metadata.version("cohortlab")


class Attempt:
    def __init__(self, bench: Bench, trial: Trial) -> None:
        self.bench, self.trial, self.cell, self.identity = bench, trial, trial.cell, trial.identity
        self.folder = bench.folder / str(self.identity.artifacts)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.delivery = Delivery(self.cell)
        self.grant = Grant(
            self.cell.experiment, bench.upstreams(self.cell), bench.budget, self.delivery.inspect, self._journal
        )
        about = self.identity
        self.transcript = Transcript.begin(
            about.trial_id, str(about.agent), about.agent_version, about.model, self.cell.eval.prompt
        )
        self.stdout, self.stderr = Log(), Log()
        self.started_at = datetime.datetime.now(datetime.UTC)
        self.duration: float | None = None
        self.stopped_by: StoppedBy | None = None

    async def run(self) -> TrialRecord:
        try:
            await self._let_the_agent_work()
            return self.record(await self._grade())
        except snapshot.SnapshotTooLarge as error:
            return self.record(Grade(outcome="fail", score=0, composite=0, detail=str(error)))
        except InfraError as fault:
            return self.record(Grade(outcome=POLICY[fault.reason].outcome, detail=str(fault)), fault.reason)

    async def _let_the_agent_work(self) -> None:
        cell = self.cell
        try:
            async with (
                self.bench.gateway.serve(self.grant) as gateway,
                trial_container(self.bench.engine, self.trial.image.id, cell.limits) as container,
            ):
                env = {**cell.suite.config.env, **cell.experiment.env}
                job = Job(
                    cell.eval.prompt,
                    cell.experiment,
                    cell.context,
                    container,
                    self.grant,
                    env,
                    self.transcript,
                    self.stdout,
                    self.stderr,
                    cell.answer,
                )
                container.listen(PORT, gateway)
                await container.put({**under(WORKSPACE, cell.eval.start), **cell.agent.files(job)})
                exit_code = await self._within_limits(job)
                out_of_memory = await container.stop_processes() > 0
                self._judge_the_ending(exit_code, out_of_memory)
                await snapshot.save(container, cell.suite.config.state, self.folder / "snapshot.tar")
        finally:
            self.transcript.save(self.folder / "transcript.json", ledger.total(self.grant.calls))
            self.stdout.save(self.folder / "stdout.log")
            self.stderr.save(self.folder / "stderr.log")

    async def _grade(self) -> Grade:
        cell = self.cell
        submission = Submission(
            self.folder / "snapshot.tar", self.transcript, cell.eval.start, cell.context.skill_files
        )
        return await grade(
            self.bench.engine, self.trial.grading_image.id, cell.suite, cell.eval, cell.grader, submission
        )

    async def _within_limits(self, job: Job) -> int | None:
        """The agent's exit code, or None if a limit or a fault ended its work."""
        grant, began = self.grant, time.monotonic()
        working = asyncio.create_task(self.cell.agent.work(job))
        tasks = (
            working,
            asyncio.create_task(grant.ended.wait()),
            asyncio.create_task(grant.clock.after(self.cell.limits.timeout)),
        )
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            if working.done():
                return working.result()
            silence = grant.clock.elapsed - min(grant.silent_since.values(), default=grant.clock.elapsed)
            if silence > min(STALLED_S, self.cell.limits.timeout / 2):
                grant.fail(InfraError(Reason.PROVIDER_DOWN, f"the provider was silent for {silence:.0f} s"))
            grant.stop("timeout")
            return None
        finally:
            self.duration = round(time.monotonic() - began, 3)
            grant.ended.set()
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    def _judge_the_ending(self, exit_code: int | None, out_of_memory: bool) -> None:
        """Raise if the work says nothing about the agent. What the agent printed plays no part."""
        grant = self.grant
        if grant.fault:
            raise grant.fault
        self.stopped_by = grant.stopped_by or ("memory" if exit_code and out_of_memory else None)
        if self.cell.agent.provider(self.cell.experiment.model):
            answered = any(call.complete for call in grant.calls)
            if grant.refusal and (exit_code or not answered):
                raise grant.refusal
            if not answered:
                ending = (
                    f"was stopped by its {self.stopped_by} limit" if self.stopped_by else f"exited with {exit_code}"
                )
                raise InfraError(Reason.AGENT_CRASHED, f"the agent {ending} before the model answered it")
        self.delivery.require()

    def _journal(self, call: ledger.Call) -> None:
        with (self.folder / "calls.jsonl").open("a") as file:
            file.write(json.dumps(dataclasses.asdict(call)) + "\n")

    def record(self, result: Grade, reason: Reason | None = None) -> TrialRecord:
        offered = {skill.name for skill in self.cell.context.skills}
        seen = self.cell.agent.lists_context
        return TrialRecord(
            **dict(self.identity),
            **dict(ledger.total(self.grant.calls)),
            **dict(result),
            started_at=self.started_at,
            duration_s=self.duration,
            reason=reason,
            stopped_by=self.stopped_by,
            delivery=("confirmed" if self.delivery.confirmed else "unconfirmed") if offered else None,
            skills_loaded=sorted(offered & self.transcript.skills_loaded) if seen else None,
        )
