"""The labelled lines that a prompt asks the agent to end its reply with."""

import re

from cohortlab.grading import Check, Work, functional


def _labelled(label: str) -> re.Pattern[str]:
    return re.compile(rf"^[^\w\n]*(?:\d\.)?[ *_`]*{label}[*_` ]*:(.*)$", re.MULTILINE | re.IGNORECASE)


def stated(work: Work, label: str) -> set[str]:
    """The comma-separated values on the reply's last `label:` line, in lower case and without Markdown."""
    lines = _labelled(label).findall(work.reply)
    assert lines, f"the reply has no line that starts with `{label}:`"
    values = re.sub(r"""[\\*`'"<>]""", "", lines[-1]).lower().split(",")
    return {value.strip(" \t\r_.").removeprefix("public.") for value in values} - {""}


def ends_with(*labels: str) -> Check:
    """Lines with no letter or digit, such as the end of a code block, may follow."""

    def check(work: Work) -> None:
        ending = [line for line in work.reply.splitlines() if any(map(str.isalnum, line))][-len(labels) :]
        for label in labels:
            assert any(map(_labelled(label).match, ending)), f"the reply ends with {ending}, and not with `{label}:`"

    return functional(check)
