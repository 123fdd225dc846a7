"""One trial on one page, for whoever is writing its eval."""

import json

from cohortlab.results.records import TrialRecord
from cohortlab.results.transcript import Transcript
from cohortlab.text import fenced, printable

VERDICTS = {True: "passed", False: "FAILED", None: "did not run"}


def render_debug(record: TrialRecord, transcript: Transcript) -> str:
    title = f"# {record.eval_key}, {record.experiment}, {record.context}, rep {record.rep}: {record.outcome}"
    parts = [title, _quoted(record.detail), "## Checks"]
    for check in record.checks:
        parts += [f"### {check.name}{' (advisory)' * (not check.required)}: {VERDICTS[check.passed]}"]
        parts += [_quoted(check.detail)]
    parts += ["## Prompt", _quoted(transcript.prompt), "## Reply", _quoted(transcript.reply), "## Tool calls"]
    for use in transcript.tool_calls:
        parts += [_quoted(f"{use.name} {json.dumps(use.arguments, ensure_ascii=False)}\n\n{use.result or ''}")]
    return "\n\n".join(filter(None, parts)) + "\n"


def _quoted(text: str | None) -> str:
    return fenced(printable(text)) if text else ""
