"""One go by the agent: from a fresh container to a snapshot."""

import asyncio
import datetime
import json
import re
import time
from collections.abc import Mapping

from cohortlab.agents import BUILT_IN, Job, with_built_in
from cohortlab.agents.base import GIVEN, Agent
from cohortlab.agents.mcp_client import mcp_tools
from cohortlab.environments.recipes import SERVER_PREFIX
from cohortlab.errors import InfraError, Reason, raise_for_gaps
from cohortlab.files import under, write_atomically
from cohortlab.gateway import faults
from cohortlab.gateway.ledger import total
from cohortlab.gateway.wires.base import Json, Wire
from cohortlab.grading.evidence import DATA, GENERATED, Submission
from cohortlab.results.records import StoppedBy, TrialRecord
from cohortlab.results.transcript import Transcript
from cohortlab.results.trial_folder import TrialFolder
from cohortlab.running.delivery import Delivery
from cohortlab.running.identity import Trial
from cohortlab.running.resources import Resources
from cohortlab.sandbox import snapshot
from cohortlab.sandbox.container import HOME, WORKSPACE, Capture, Container
from cohortlab.sandbox.factory import SandboxFactory
from cohortlab.sandbox.sidecar import ServiceBroke

CANNOT_RUN = (126, 127)  # a shell's exit codes for a program that is not executable, or not there
COMPLAINT = re.compile(rb"[\w/]+: .*(not found|No such file or directory|Permission denied|cannot execute.*)")


class Attempt:
    def __init__(self, resources: Resources, trial: Trial, folder: TrialFolder) -> None:
        self.resources, self.trial, self.folder = resources, trial, folder
        self.cell, self.context, self.identity = trial.cell, trial.prepared.context, trial.identity
        self.delivery = Delivery(trial.prepared)
        self.grant, self.access = resources.agent_access(trial.prepared, folder)
        self.monitor, self.grant.on_request = self.grant.monitor, self._on_request
        about = (self.identity.trial_id, self.cell.experiment.agent, self.identity.agent_version, self.identity.model)
        self.transcript = Transcript.begin(*about, self.cell.eval.prompt)
        self.stdout, self.stderr = Capture(), Capture()
        self.started_at = datetime.datetime.now(datetime.UTC)
        self.duration: float | None = None
        self.waited: float | None = None  # for room in a budget
        self.stopped_by: StoppedBy | None = None
        self._not_work: list[str] = []  # paths that stay out of the snapshot

    async def run(self) -> None:
        """Raises InfraError if the work says nothing about the agent, and UnusableWork if it fails ungraded."""
        engine, prepared, suite, eval_ = self.resources.engine, self.trial.prepared, self.cell.suite, self.cell.eval
        sandboxes = SandboxFactory(engine, prepared.grading_image.id, suite, eval_, eval_.start, eval_.remote, "agent")
        try:
            async with sandboxes.opened(self.access, prepared.image.id) as (container, services, env):
                await services.seed()
                job = await self._prepare(container, env)
                exit_code = await self._within_limits(job)
                out_of_memory = await container.stop_processes() > 0
                self._judge_the_ending(exit_code, out_of_memory)
                await snapshot.save(container, suite.config.state, self._not_work, self.folder.snapshot)
                await self._refuse_a_false_start(exit_code)
                await services.save(self.folder.services)
                raise_for_gaps(await services.gaps())
        except ServiceBroke as broke:
            raise await sandboxes.blame(broke, self.duration or 0) from None
        finally:
            self._keep_the_transcript()

    async def _prepare(self, container: Container, variables: Mapping[str, str]) -> Job:
        cell, env = self.cell, {**variables, **self.cell.experiment.env}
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
        for server in self.context.servers:
            container.reveal(f"{SERVER_PREFIX}/{server.name}")
        if cell.suite.steps:  # what they left in the workspace must not pass for the agent's work
            await snapshot.save_workspace(container, GENERATED, self.folder.image_files)
        await container.put({**under(WORKSPACE, cell.eval.start), **(given := cell.agent.files(job))})
        # What the agents' programs keep in the home folder, and the context. None of it may reach grading.
        folders = {path for agent in with_built_in(cell.agent) for path in agent.home_paths}
        folders |= {GIVEN.removeprefix(f"{HOME}/"), Agent.instructions_file, *cell.agent.skill_folders}
        self._not_work = [*(f"{HOME}/{name}" for name in sorted(folders)), *cell.suite.config.fresh]
        self._not_work += [path for path in given if not path.startswith(tuple(f"{each}/" for each in self._not_work))]
        if self.context.servers and not (cell.agent.lists_context or cell.answer):
            async with mcp_tools(job):  # its requests will not show the servers, but a broken one can be caught
                pass
        return job

    async def _within_limits(self, job: Job) -> int | None:
        """The agent's exit code, or None if a limit or a fault ended its work."""
        began, worked = time.monotonic(), self.monitor.unqueued.elapsed
        working = asyncio.create_task(self.cell.agent.work(job))
        time_out = self.monitor.time_out(self.cell.limits.timeout)
        endings = (self.monitor.ended.wait(), time_out, job.container.channel.lost())
        tasks = (working, *map(asyncio.create_task, endings))
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            if not working.done():
                self.monitor.stop("timeout")
                return None
            if self.monitor.silence > faults.GAVE_UP_S:  # it gave up, and ended before the gateway saw it hang up
                self.monitor.blame_the_silence()
            return working.result()
        finally:
            self.duration = round(worked := self.monitor.unqueued.elapsed - worked, 3)
            self.waited = round(max(0, time.monotonic() - began - worked), 3)
            self.monitor.ended.set()
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    def _judge_the_ending(self, exit_code: int | None, out_of_memory: bool) -> None:
        """What the agent printed plays no part here."""
        grant = self.grant
        self.access.raise_for_faults()
        self.stopped_by = self.monitor.stopped_by or ("memory" if exit_code and out_of_memory else None)
        if self.monitor.abandoned and exit_code and not self.stopped_by:  # a side call's answer is no recovery
            raise self.monitor.abandoned
        if self.cell.provider:
            answered = grant.ledger.has_an_answer or (self.monitor.answering and self.stopped_by == "timeout")
            if self.monitor.refusal and (exit_code or not answered) and not self.stopped_by:
                raise self.monitor.refusal
            if not answered:
                lacks_servers = self.context.servers and not self.delivery.inspected
                raise self._unanswered(Reason.NOT_DELIVERED if lacks_servers else Reason.AGENT_CRASHED, exit_code)
        elif self.resources.scripted and self.cell.experiment.agent not in BUILT_IN and not grant.ledger.calls:
            problem = "never called the scripted model, so nothing shows that it was rehearsed"
            raise InfraError(Reason.NOT_SCRIPTED, f"the agent {problem}. Give it the variables in job.grant.variables")
        self.delivery.require()

    async def _refuse_a_false_start(self, exit_code: int | None) -> None:
        """A program need not call a model. But if it failed with no answer and no work left, it never got to work.

        Without a key, as with a shell line that probes a grader, only the shell's own word for that counts.
        """
        answered = self.grant.ledger.has_an_answer
        failed = exit_code if self.grant.accounts else exit_code in CANNOT_RUN
        if failed and not (answered or self.stopped_by or self.cell.answer):
            left = self.trial.submission(self.folder)
            self._keep_the_transcript()
            if not await asyncio.to_thread(_left_work, left):
                raise self._unanswered(Reason.AGENT_CRASHED, exit_code)

    def _unanswered(self, reason: Reason, exit_code: int | None) -> InfraError:
        ending = f"met its {self.stopped_by} limit" if self.stopped_by else f"exited with {exit_code}"
        last_words = self.stderr.text.strip()[-300:]
        return InfraError(reason, f"the agent {ending} before the model answered it. {last_words}".strip())

    def _on_request(self, wire: Wire, request: Json) -> None:
        if self.resources.options.debug:
            write_atomically(self.folder.requests / f"{time.time_ns()}.json", json.dumps(request, indent=1))
        self.delivery.inspect(wire, request)

    def _keep_the_transcript(self) -> None:
        if self.stdout.truncated or self.stderr.truncated:
            self.transcript.mark_truncated()
        self.transcript.save(self.folder.transcript, total(self.grant.ledger.calls))
        for output, file in ((self.stdout, self.folder.stdout), (self.stderr, self.folder.stderr)):
            if output.data:
                file.write_bytes(b"[earlier output was cut]\n" * output.truncated + output.data)

    @property
    def record(self) -> TrialRecord:
        """All that is known before grading."""
        routes = {each.route for each in self.grant.accounts.values()} if self.cell.provider else self.grant.routes
        record = TrialRecord(
            **dict(self.identity),
            outcome="not_run",
            started_at=self.started_at,
            duration_s=self.duration,
            budget_wait_s=self.waited,
            route=None if self.cell.rehearsal else " and ".join(sorted(routes)) or None,
            stopped_by=self.stopped_by,
            delivery=self.delivery.state,
            listed_by_name=self.delivery.listed_by_name,
            egress=self.access.egress.entries,
        )
        if not self.cell.provider:  # what a program does cannot be seen in its transcript
            return record
        docs_tools = {f"{server.name}/{tool}" for server in self.context.servers for tool in server.config.docs}
        loaded = self.transcript.skills_loaded
        use = {
            "skills_loaded": sorted(each.name for each in self.context.all_skills if each.own_name in loaded),
            "mcp_tools_called": sorted(self.transcript.mcp_tools_called)[:100],
            "docs_read": sorted(self.transcript.docs_read(docs_tools))[:100],
        }
        return TrialRecord.model_validate(dict(record) | use)


def _left_work(left: Submission) -> bool:
    """Whether there is more than a failed command leaves: an empty file, a log, data, or the shell's complaint."""
    evidence = left.evidence()
    with snapshot.opened(left.folder.snapshot) as files:
        for path in evidence.named("*"):
            data = content.read(4096) if (content := files.open(path)[1]) else b""
            is_text = (path in evidence.prose or path.endswith(DATA)) and b"\0" not in data
            is_log = is_text and not evidence.is_asked_for(path)
            if not (is_log or all(map(COMPLAINT.fullmatch, data.strip().splitlines()))):
                return True
    return False
