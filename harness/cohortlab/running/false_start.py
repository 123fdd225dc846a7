"""Telling an agent that never got to work from one that worked and failed."""

import re

from cohortlab.grading.evidence import DATA
from cohortlab.grading.submission import Submission
from cohortlab.sandbox import snapshot

CANNOT_RUN = (126, 127)  # a shell's exit codes for a program that is not executable, or not there
COMPLAINT = re.compile(rb"[\w/]+: .*(not found|No such file or directory|Permission denied|cannot execute.*)")


def left_work(left: Submission) -> bool:
    """Whether there is more than a failed command leaves: an empty file, a log, data, or the shell's complaint."""
    evidence = left.evidence()
    with snapshot.opened(left.archive) as files:
        for path in evidence.named("*"):
            data = content.read(4096) if (content := files.open(path)[1]) else b""
            is_log = (
                (path in evidence.prose or path.endswith(DATA))
                and b"\0" not in data
                and not evidence.is_asked_for(path)
            )
            if not (is_log or all(map(COMPLAINT.fullmatch, data.strip().splitlines()))):
                return True
    return False
