"""What an agent is given, and what it must do."""

import contextlib
import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from cohortlab.agents.dialect import Dialect
from cohortlab.environments.recipes import AGENT_PREFIX, SERVER_PREFIX
from cohortlab.files import File, under
from cohortlab.gateway.access import NetworkAccess
from cohortlab.gateway.accounts.base import Account
from cohortlab.gateway.grant import TokenGrant
from cohortlab.gateway.meter import parse_object
from cohortlab.gateway.wires.base import Conversation, Json
from cohortlab.lab.contexts import Context, Server, Skill
from cohortlab.lab.evals import Answer
from cohortlab.lab.models import Experiment
from cohortlab.results.transcript import Transcript
from cohortlab.sandbox.container import HOME, WORKSPACE, Capture, Container

PROGRAMS = f"{AGENT_PREFIX}/node_modules/.bin"
GIVEN = f"{HOME}/.cohortlab"  # a trial's plugins, servers and settings
MCP_STARTUP_S = 90
PATIENCE_S = 3600  # for a CLI's own waits: the gateway decides when a provider has been silent for too long
MAX_EVENT_BYTES = 16 * 2**20


@dataclass(frozen=True)
class Job:
    """All that an agent is given for one attempt at a task."""

    prompt: str
    experiment: Experiment
    context: Context
    container: Container  # its workspace holds the starting state
    grant: TokenGrant  # its token is the agent's key
    access: NetworkAccess
    env: Mapping[str, str]  # the suite's and the experiment's variables, and those for code under test
    transcript: Transcript  # add to it as things happen, since a limit can end the work at any moment
    stdout: Capture
    stderr: Capture
    start: Mapping[str, File]
    answer: Answer | None = None  # for an agent that plays answers

    @property
    def model(self) -> str:
        """The one that its token is good for."""
        return str(self.experiment.model)

    @property
    def account(self) -> Account | None:
        """The one that its model is reached through. A CLI may need to know the `kind`, to speak as it would to it."""
        return next(iter(self.grant.accounts.values())) if len(self.grant.accounts) == 1 else None

    @property
    def servers(self) -> dict[str, Json]:
        """The context's MCP servers, each a `command` with no arguments or a `url` on the container's loopback."""
        return {
            server.name: {"type": "http", "url": f"http://127.0.0.1:{self.access.port_of(server.name)}/mcp"}
            if server.config.url
            else {"command": f"{GIVEN}/start-{server.name}"}
            for server in self.context.servers
        }


class Withheld(NamedTuple):
    """A skill's own settings keep it out of an agent's list, for a customer too."""

    why: str
    for_now: bool = False  # the work may yet bring it in


class Agent(ABC):
    """What does a task. Subclass it, define `work`, and name it as `module:Class` in an experiment."""

    packages: ClassVar[tuple[str, ...]] = ()  # from npm, pinned by the cohort; the first gives the agent's version
    default_model: ClassVar[str | None] = None
    # An agent may also support `plugins`, `effort`, `tools`, `protocol`, and `providers` if the model chooses one.
    supports: ClassVar[frozenset[str]] = frozenset({"skills", "mcp", "instructions", "rehearsal"})
    skill_folders: ClassVar[tuple[str, ...]] = ()  # under HOME, where it looks for skills
    instructions_file: ClassVar[str] = "AGENTS.md"  # likewise
    home_paths: ClassVar[tuple[str, ...]] = ()  # likewise, what it keeps for itself; none of it reaches grading
    reserved_variables: ClassVar[str] = ""  # a pattern for those that would undo its set-up, which a lab may not set
    dialects: ClassVar[tuple[type[Dialect], ...]] = ()  # for a rehearsal, where no built-in agent's fits
    plays_answers: ClassVar[bool] = False  # it gets `job.answer` and no model, so its trials are rehearsals
    lists_context: ClassVar[bool] = False  # its requests show what it was given, so delivery can be proven
    protocol: ClassVar[str | None] = None  # `responses` or `chat`, if it always speaks that one of OpenAI's APIs
    tool_prefix: ClassVar[str] = "mcp__{}__"  # of an MCP server's tools, as the model sees them

    def provider(self, experiment: Experiment) -> str | None:
        """Whose key it needs. With None, it needs no model, and may call any provider for which there is a key."""
        return None

    def output_limit(self, experiment: Experiment) -> int | None:
        """The tokens that its requests allow in an answer, if they set a limit. It only informs the plan."""
        return None

    def files(self, job: Job) -> dict[str, File]:
        """What to put in the container before it starts, by absolute path."""
        context = job.context
        files: dict[str, File] = {}
        for folder in self.skill_folders:
            files |= under(f"{HOME}/{folder}", context.skill_files)
        for plugin in context.plugins:
            files |= under(f"{GIVEN}/plugins/{plugin.name}", plugin.files)
        for server in context.servers:
            if server.config.command:
                files |= under(f"{GIVEN}/mcp/{server.name}", server.files)
                files[f"{GIVEN}/start-{server.name}"] = File(_launcher(server, job.env).encode(), executable=True)
        if context.instructions is not None:
            files[f"{HOME}/{self.instructions_file}"] = File(context.instructions.encode())
        return files

    def own_count(self, stdout: str) -> tuple[int, int] | None:
        """The input and output tokens of all its work, as it reports them."""
        return None

    def is_main_request(self, conversation: Conversation) -> bool:
        """Side calls, such as one for a title, offer no tools."""
        return bool(conversation.tools)

    def withholds(self, skill: Skill) -> Withheld | None:
        """Why it leaves this skill out of its list by design, if it does."""
        return None

    def objection_to(self, skill: Skill) -> str | None:
        """What may have made it drop a skill that it should have listed, and the fix."""
        if not isinstance(skill.fields.get("name"), str) and skill.files:
            return "some agents drop a skill whose frontmatter has no `name` as text. Add one to its SKILL.md"
        return "check that its frontmatter is valid YAML, with quotes around each value that holds a colon"

    def lists_server(self, conversation: Conversation, prompt: str, server: str) -> bool | None:
        """Whether the request offers a tool of this server, which takes a listing of them. None if it cannot say."""
        return any(name.startswith(self.tool_prefix.format(server)) for name in conversation.tools)

    def mcp_tool(self, job: Job, name: str) -> str | None:
        """`server/tool`, if the model's name for a tool is that of one of the context's servers."""
        for server in sorted(job.servers, key=len, reverse=True):
            if match := re.fullmatch(f"{re.escape(self.tool_prefix.format(server))}(.+)", name):
                return f"{server}/{match[1]}"
        return None

    @abstractmethod
    async def work(self, job: Job) -> int:
        """Do the task, and return an exit code."""


class CliAgent(Agent):
    """A program that takes the prompt on stdin, and prints its events as lines of JSON."""

    lists_context = True
    # By a tool's name: the field of ToolUse that says what it does, and the argument that fills that field.
    meanings: ClassVar[Mapping[str, tuple[str, str]]] = {}

    @abstractmethod
    def argv(self, job: Job) -> Sequence[str]:
        """The program and its arguments."""

    @abstractmethod
    def variables(self, job: Job) -> Mapping[str, str]:
        """Its environment, over `job.env`. Give it `job.grant.token` as its key."""

    @abstractmethod
    def note(self, event: Json, job: Job) -> None:
        """Add one event to the transcript."""

    def note_call(self, job: Job, call_id: str, name: str, arguments: Json) -> None:
        """Add a tool call to the transcript, with what `meanings` says that it does."""
        meaning = {self.meanings[name][0]: arguments.get(self.meanings[name][1])} if name in self.meanings else {}
        if isinstance(called := meaning.get("skill"), str):
            meaning["skill"] = next((each.name for each in job.context.all_skills if called in each.names), called)
        job.transcript.call(call_id, name, arguments, mcp=self.mcp_tool(job, name), **meaning)

    async def work(self, job: Job) -> int:
        events = JsonLines(lambda event: self.note(event, job))

        def read(chunk: bytes) -> None:
            job.stdout(chunk)
            events(chunk)

        env = {**job.env, **self.variables(job)}
        code = await job.container.execute(self.argv(job), read, job.stderr, stdin=[job.prompt.encode()], env=env)
        events(b"\n")
        return code


def _launcher(server: Server, env: Mapping[str, str]) -> str:
    """Agents differ in which variables they pass to a server, so this script sets them all."""
    prefix = f"{SERVER_PREFIX}/{server.name}"
    exports = [f"export {name}={shlex.quote(value)}" for name, value in {**env, **server.config.env}.items()]
    folder = f"{GIVEN}/mcp/{server.name}" if server.files else WORKSPACE
    paths = f"export PATH={prefix}/venv/bin:{prefix}/node_modules/.bin:$PATH TZ=${{TZ:-UTC}}"
    link = f"[ -d {prefix}/node_modules ] && ln -sfn {prefix}/node_modules {folder}/" if server.files else ""
    return "\n".join(["#!/bin/bash", paths, *exports, link, f"cd {folder}", str(server.config.command), ""])


class JsonLines:
    """Calls `handle` with each line that is a JSON object. A line past the limit is dropped."""

    def __init__(self, handle: Callable[[Json], None]) -> None:
        self._handle = handle
        self._line = bytearray()

    def __call__(self, chunk: bytes) -> None:
        *ended, rest = chunk.split(b"\n")
        for part in ended:
            line, self._line = self._line + part, bytearray()
            if len(line) <= MAX_EVENT_BYTES and (event := parse_object(line.decode(errors="replace").encode())):
                with contextlib.suppress(AttributeError, LookupError, TypeError, ValueError):  # an unknown shape
                    self._handle(event)
        if len(self._line) <= MAX_EVENT_BYTES:
            self._line += rest
