"""What an agent is given, and what it must do."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from cohortlab.agents.output import JsonLines, Log
from cohortlab.files import Tree, under
from cohortlab.gateway.grant import Grant
from cohortlab.gateway.wires.base import Json
from cohortlab.lab.contexts import Context
from cohortlab.lab.evals import Answer
from cohortlab.lab.models import Experiment
from cohortlab.sandbox.container import HOME, Container
from cohortlab.transcript import Transcript


@dataclass(frozen=True)
class Job:
    prompt: str
    experiment: Experiment
    context: Context
    container: Container  # its workspace holds the starting state
    grant: Grant
    env: Mapping[str, str]  # the suite's and the experiment's variables
    transcript: Transcript  # add to it as things happen, since a limit can end the work at any moment
    stdout: Log
    stderr: Log
    answer: Answer | None = None  # for the agent `answer` alone


class Agent(ABC):
    packages: ClassVar[tuple[str, ...]] = ()  # from npm, pinned by the cohort; the first gives the agent's version
    default_model: ClassVar[str | None] = None
    skill_folders: ClassVar[tuple[str, ...]] = ()  # under HOME, where it looks for skills
    lists_context: ClassVar[bool] = False  # its requests show what it was given, so delivery can be proven

    def provider(self, model: str | None) -> str | None:
        """Whose key it needs. With None, it needs no model, and may call any provider for which there is a key."""
        return None

    def files(self, job: Job) -> Tree:
        """What to put in the container before it starts, by absolute path."""
        skills = job.context.skill_files
        return {path: file for folder in self.skill_folders for path, file in under(f"{HOME}/{folder}", skills).items()}

    @abstractmethod
    async def work(self, job: Job) -> int:
        """Do the task, and return an exit code."""


class CliAgent(Agent):
    """A program that takes the prompt on stdin, and prints its events as lines of JSON."""

    lists_context = True

    @abstractmethod
    def argv(self, job: Job) -> Sequence[str]: ...

    @abstractmethod
    def variables(self, job: Job) -> Mapping[str, str]: ...

    @abstractmethod
    def note(self, event: Json, transcript: Transcript) -> None:
        """Add one event to the transcript."""

    async def work(self, job: Job) -> int:
        events = JsonLines(lambda event: self.note(event, job.transcript))

        def read(chunk: bytes) -> None:
            job.stdout(chunk)
            events(chunk)

        env = {**job.env, **self.variables(job)}
        code = await job.container.execute(self.argv(job), read, job.stderr, stdin=[job.prompt.encode()], env=env)
        events(b"\n")
        return code
