"""What goes into a grading: the work, and the means to examine it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from cohortlab.files import Tree, subtree, unpack
from cohortlab.gateway.access import NetworkAccess
from cohortlab.grading.checkers import Checkers
from cohortlab.grading.evidence import Evidence
from cohortlab.grading.judging import Judge
from cohortlab.results.transcript import Transcript
from cohortlab.results.trial_folder import TrialFolder
from cohortlab.sandbox.container import WORKSPACE
from cohortlab.sandbox.engine import Engine


@dataclass(frozen=True)
class Submission:
    """What an agent left, and what it was given."""

    folder: TrialFolder
    start: Tree
    context_files: Tree
    remote: Tree

    @cached_property
    def transcript(self) -> Transcript:
        return Transcript.load(self.folder.transcript)

    @property
    def before(self) -> Tree:
        """The workspace as the agent met it: the starting state, over any files that the image had there."""
        image = self.folder.image_files
        own = subtree(unpack(image.read_bytes()), WORKSPACE.lstrip("/")) if image.is_file() else {}
        return {**own, **self.start}

    def evidence(self) -> Evidence:
        return Evidence(self.folder.snapshot, self.transcript, self.before, self.context_files.values())


@dataclass(frozen=True)
class GradingTools:
    engine: Engine
    image: str
    checkers: Checkers
    access: Callable[[], NetworkAccess]  # a new one for each container
    judge: Judge
