"""One go by the agent: from a fresh container to a snapshot."""

import asyncio
import datetime
import json
import time

from cohortlab.agents import BUILT_IN, Job
from cohortlab.agents.mcp_client import mcp_tools
from cohortlab.agents.output import Log
from cohortlab.environments.recipes import SERVER_PREFIX
from cohortlab.errors import InfraError, Reason
from cohortlab.files import under, write_atomically
from cohortlab.gateway import faults, ledger
from cohortlab.gateway.wires.base import Json, Wire
from cohortlab.grading.evidence import GENERATED
from cohortlab.grading.submission import FROM_THE_IMAGE
from cohortlab.history.records import StoppedBy, TrialRecord
from cohortlab.running.bench import Bench
from cohortlab.running.delivery import Delivery
from cohortlab.running.false_start import CANNOT_RUN, left_work
from cohortlab.running.folder import TrialFolder
from cohortlab.running.identity import Trial
from cohortlab.sandbox import snapshot
from cohortlab.sandbox.container import HOME, WORKSPACE, Container, trial_container
from cohortlab.sandbox.services import ServiceSetUp
from cohortlab.sandbox.sidecar import ServiceBroke
from cohortlab.transcript import Transcript

STALLED_S = 240  # a model may reason in silence for minutes
# In the home folder: what the agents' programs keep there, and the context. None of it may reach grading.
OF_AGENTS: tuple[str, ...] = (
    ".agents",
    ".claude",
    ".claude.json",
    ".codex",
    ".cohortlab",
    ".cursor",
    ".gemini",
    "AGENTS.md",
)
OF_AGENTS += (".config/opencode", ".local/share/opencode")


class Attempt:
    def __init__(self, bench: Bench, trial: Trial, folder: TrialFolder) -> None:
        self.bench, self.trial, self.folder = bench, trial, folder
        self.cell, self.context, self.identity = trial.cell, trial.setting.context, trial.identity
        self.delivery = Delivery(trial.setting)
        self.grant, self.access = bench.agent_access(trial.setting, folder)
        self.grant.on_request = self._on_request
        self.transcript = Transcript.begin(
            self.identity.trial_id,
            self.cell.experiment.agent,
            self.identity.agent_version,
            self.identity.model,
            self.cell.eval.prompt,
        )
        self.stdout, self.stderr = Log(), Log()
        self.started_at = datetime.datetime.now(datetime.UTC)
        self.duration: float | None = None
        self.stopped_by: StoppedBy | None = None
        self._not_work: list[str] = []  # paths that stay out of the snapshot

    async def run(self) -> None:
        """Raises InfraError if the work says nothing about the agent, and UnusableWork if it fails ungraded."""
        engine, setting, suite, found = self.bench.engine, self.trial.setting, self.cell.suite, self.cell.eval
        set_up = ServiceSetUp(engine, setting.grading_image.id, suite, found, found.start, found.remote, "agent")
        try:
            async with (
                self.access.opened(),
                trial_container(engine, setting.image.id, suite.config.limits) as container,
                set_up.running(container) as services,
            ):
                await services.seed()
                job = await self._prepare(container)
                exit_code = await self._within_limits(job)
                out_of_memory = await container.stop_processes() > 0
                self._judge_the_ending(exit_code, out_of_memory)
                await snapshot.save(container, suite.config.state, self._not_work, self.folder.path / "snapshot.tar")
                await self._refuse_a_false_start(exit_code)
                await services.save(self.folder.path)
        except ServiceBroke as broke:
            raise await set_up.blame(broke, self.duration or 0) from None
        finally:
            self._keep_the_transcript()

    async def _prepare(self, container: Container) -> Job:
        cell = self.cell
        env = {
            **self.access.variables,
            **cell.suite.config.env,
            **cell.suite.variables_of(cell.eval),
            **cell.experiment.env,
        }
        if cell.experiment.docker:
            env["COHORTLAB_DOCKER"] = cell.experiment.docker
        if cell.experiment.path:
            env["PATH"] = ":".join([*cell.experiment.path, (await container.run(["printenv", "PATH"])).stdout.strip()])
        job = Job(
            prompt=cell.eval.prompt,
            experiment=cell.experiment,
            context=self.context,
            container=container,
            grant=self.grant,
            access=self.access,
            env=env,
            transcript=self.transcript,
            stdout=self.stdout,
            stderr=self.stderr,
            start=cell.eval.start,
            answer=cell.answer,
        )
        self.access.connect(container)
        for server in self.context.servers:
            container.reveal(f"{SERVER_PREFIX}/{server.name}")
        if cell.suite.steps:  # what they left in the workspace must not pass for the agent's work
            await snapshot.save_workspace(container, GENERATED, self.folder.path / FROM_THE_IMAGE)
        await container.put({**under(WORKSPACE, cell.eval.start), **(given := cell.agent.files(job))})
        folders = (*OF_AGENTS, *cell.agent.skill_folders)
        self._not_work = [*(f"{HOME}/{name}" for name in folders), *cell.suite.config.fresh]
        self._not_work += [path for path in given if not path.startswith(tuple(f"{each}/" for each in self._not_work))]
        if self.context.servers and not (cell.agent.lists_context or cell.answer):
            async with mcp_tools(job):  # its requests will not show the servers, but a broken one can be caught
                pass
        return job

    async def _within_limits(self, job: Job) -> int | None:
        """The agent's exit code, or None if a limit or a fault ended its work."""
        grant, began = self.grant, time.monotonic()
        working = asyncio.create_task(self.cell.agent.work(job))
        endings = (grant.ended.wait(), self._timeout(), job.container.channel.lost())
        tasks = (working, *map(asyncio.create_task, endings))
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            if not working.done():
                grant.stop("timeout")
                return None
            if grant.silence > faults.GAVE_UP_S:  # it gave up, and ended before the gateway saw it hang up
                self._blame_the_silence()
            return working.result()
        finally:
            self.duration = round(time.monotonic() - began, 3)
            grant.ended.set()
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _timeout(self) -> None:
        """Wait for the agent's time to run out. If it is then waiting for the provider, see whose doing that is."""
        grant, timeout = self.grant, self.cell.limits.timeout
        end, stalled = grant.clock.elapsed + timeout, min(STALLED_S, timeout / 2)
        while (left := end - grant.clock.elapsed) > 0:
            await grant.clock.after(left)
            waiting, patience = set(grant.silent_since.items()), stalled
            while not waiting.isdisjoint(grant.silent_since.items()) and grant.silence:
                if grant.silence > patience:
                    return self._blame_the_silence()
                patience = max(stalled, faults.GAVE_UP_S)
                await asyncio.sleep(0.05)

    def _blame_the_silence(self) -> None:
        self.grant.fail(InfraError(Reason.PROVIDER_DOWN, f"the provider was silent for {self.grant.silence:.0f} s"))

    def _judge_the_ending(self, exit_code: int | None, out_of_memory: bool) -> None:
        """What the agent printed plays no part here."""
        grant = self.grant
        self.access.raise_for_faults()
        self.stopped_by = grant.stopped_by or ("memory" if exit_code and out_of_memory else None)
        if self.cell.provider:
            answered = any(call.complete for call in grant.calls) or (grant.answering and self.stopped_by == "timeout")
            if grant.refusal and (exit_code or not answered) and not self.stopped_by:
                raise grant.refusal
            if not answered:
                reason = (
                    Reason.NOT_DELIVERED
                    if self.context.servers and not self.delivery.inspected
                    else Reason.AGENT_CRASHED
                )
                raise self._unanswered(reason, exit_code)
        elif self.bench.scripted and self.cell.experiment.agent not in BUILT_IN and not grant.calls:
            problem = "never called the scripted model, so nothing shows that it was rehearsed"
            raise InfraError(Reason.NOT_SCRIPTED, f"the agent {problem}. Give it the variables in job.grant.variables")
        self.delivery.require()

    async def _refuse_a_false_start(self, exit_code: int | None) -> None:
        """A program need not call a model. But if it failed with no answer and no work left, it never got to work.

        Without a key, as with a shell line that probes a grader, only the shell's own word for that counts.
        """
        answered = any(call.complete for call in self.grant.calls)
        failed = exit_code if self.grant.upstreams else exit_code in CANNOT_RUN
        if failed and not (answered or self.stopped_by or self.cell.answer):
            left = self.trial.submission(self.folder.path, self.transcript)
            if not await asyncio.to_thread(left_work, left):
                raise self._unanswered(Reason.AGENT_CRASHED, exit_code)

    def _unanswered(self, reason: Reason, exit_code: int | None) -> InfraError:
        ending = f"met its {self.stopped_by} limit" if self.stopped_by else f"exited with {exit_code}"
        last_words = self.stderr.text.strip()[-300:]
        return InfraError(reason, f"the agent {ending} before the model answered it. {last_words}".strip())

    def _on_request(self, wire: Wire, request: Json) -> None:
        if self.bench.debug:
            write_atomically(self.folder.path / "requests" / f"{time.time_ns()}.json", json.dumps(request, indent=1))
        self.delivery.inspect(wire, request)

    def _keep_the_transcript(self) -> None:
        if self.stdout.truncated or self.stderr.truncated:
            self.transcript.mark_truncated()
        self.transcript.save(self.folder.path / "transcript.json", ledger.total(self.grant.calls))
        self.stdout.save(self.folder.path / "stdout.log")
        self.stderr.save(self.folder.path / "stderr.log")

    @property
    def record(self) -> TrialRecord:
        """All that is known before grading."""
        transcript, context = self.transcript, self.context
        docs_tools = {f"{server.name}/{tool}" for server in context.servers for tool in server.config.docs}
        use = {
            "skills_loaded": sorted(
                each.name for each in context.all_skills if each.name.rpartition(":")[2] in transcript.skills_loaded
            ),
            "mcp_tools_called": sorted(transcript.mcp_tools_called)[:100],
            "docs_read": sorted(transcript.docs_read(docs_tools))[:100],
        }
        return TrialRecord.model_validate(
            {
                **dict(self.identity),
                **(use if self.cell.provider else {}),
                "outcome": "not_run",
                "started_at": self.started_at,
                "duration_s": self.duration,
                "stopped_by": self.stopped_by,
                "delivery": self.delivery.state,
                "listed_by_name": self.delivery.listed_by_name,
                "egress": self.access.egress.entries,
            }
        )
