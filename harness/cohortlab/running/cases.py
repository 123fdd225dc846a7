"""Grading a made-up answer, as the canary and the audit do."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cohortlab.lab.root import cache_folder
from cohortlab.results.records import TrialRecord
from cohortlab.results.trial_folder import TrialFolder
from cohortlab.running.identity import PreparedCell, Trial
from cohortlab.running.resources import Resources
from cohortlab.running.trial import TrialRun
from cohortlab.sandbox.container import Result


class Tried(NamedTuple):
    record: TrialRecord
    commands: list[tuple[str, Result]]  # those that its checks ran. The grader's own Python has no text here.
    failed_calls: int  # of the answer's own script and tool calls


async def try_answer(resources: Resources, prepared: PreparedCell, root: Path) -> Tried:
    """Grade the answer of a `plan.answer_cell`. It first becomes a snapshot, as an agent's work does."""
    commands: list[tuple[str, Result]] = []
    watched = replace(resources, on_command=lambda command, result: commands.append((command, result)))
    with tempfile.TemporaryDirectory(dir=cache_folder(root)) as folder:
        record = await (run := TrialRun(watched, Trial(prepared, 1), TrialFolder(Path(folder)))).run()
    return Tried(record, commands, sum(use.failed for use in run.attempt.transcript.tool_calls) if run.attempt else 0)
