"""What goes into a grading: the work, and the means to examine it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from cohortlab.files import Tree, subtree, unpack
from cohortlab.gateway.access import Access
from cohortlab.grading.checkers import Checkers
from cohortlab.grading.evidence import Evidence
from cohortlab.grading.judging import Judge
from cohortlab.sandbox.container import WORKSPACE
from cohortlab.sandbox.engine import Engine
from cohortlab.transcript import Transcript

FROM_THE_IMAGE = "image.tar"  # beside the snapshot


@dataclass(frozen=True)
class Submission:
    """What an agent left, and what it was given."""

    archive: Path
    transcript: Transcript
    start: Tree
    context_files: Tree
    remote: Tree

    @property
    def before(self) -> Tree:
        """The workspace as the agent met it: the starting state, over any files that the image had there."""
        image = self.archive.with_name(FROM_THE_IMAGE)
        own = subtree(unpack(image.read_bytes()), WORKSPACE.lstrip("/")) if image.is_file() else {}
        return {**own, **self.start}

    def evidence(self) -> Evidence:
        return Evidence(self.archive, self.transcript, self.before, self.context_files.values())


@dataclass(frozen=True)
class Examiner:
    engine: Engine
    image: str
    checkers: Checkers
    access: Callable[[], Access]  # a new one for each container
    judge: Judge
