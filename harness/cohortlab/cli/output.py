"""Calling a command's method, and printing its progress on stderr and its result on stdout."""

import contextlib
import dataclasses
import json
import keyword
import pkgutil
import sys
import threading
from pathlib import Path
from typing import Any

from cohortlab import options
from cohortlab.api import Lab
from cohortlab.collector import collect_again
from cohortlab.notices import listening_with
from cohortlab.reporting import Report
from cohortlab.text import printable

OF_THE_WEEKLY_JOB = {"weekly": "cohortlab.weekly:weekly", "scheduler": "cohortlab.weekly.scheduler:scheduler"}
CHECKLISTS = ("canary", "audit", "doctor")  # each line is printed as soon as it is known


def carry_out(command: str, keywords: dict[str, Any], form: str | None) -> int:
    """Returns the exit code."""
    is_live = command in CHECKLISTS and not form
    if command == "shell":
        keywords["attach"] = pkgutil.resolve_name("cohortlab.cli.shell:attachment")(keywords.get("command"))
    with contextlib.closing(Printer(is_live)) as printer, listening_with(printer):
        if command in OF_THE_WEEKLY_JOB:
            given = getattr(options, f"{command.title()}Options")(**keywords).checked()
            result = pkgutil.resolve_name(OF_THE_WEEKLY_JOB[command])(given)
        else:
            lab = Lab if command in ("init", "schema") else Lab()
            result = getattr(lab, command + "_" * keyword.iskeyword(command))(**keywords)
    if command == "sql":
        pkgutil.resolve_name("cohortlab.cli.sql:print_rows")(result, form)
    elif command == "view" and not isinstance(result, Path):
        collect_again()
        with result, contextlib.suppress(KeyboardInterrupt):
            print(result.url, flush=True)
            _remark("The report is at that address until you press Ctrl-C. To share it, use --out FILE.")
            threading.Event().wait()
    elif isinstance(result, str):  # a file's content
        sys.stdout.write(printable(result) if sys.stdout.isatty() else result)
    elif isinstance(result, Report):
        if form:
            print(json.dumps(result, indent=2, default=_as_json))
        elif text := getattr(result, "ending", "") if is_live else str(result):
            print(printable(text))
        sys.stdout.flush()
        for remark in result.remarks:
            _remark(remark)
    return int(getattr(result, "exit_code", 0))


def _as_json(value: object) -> object:
    if isinstance(value, Report):
        return value.as_json()
    return vars(value) if dataclasses.is_dataclass(value) else str(value)


def _remark(text: object) -> None:
    print(printable(str(text)), file=sys.stderr, flush=True)


class Printer:
    """A run's progress is a live line in a terminal, and a plain line for each trial in a log."""

    def __init__(self, prints_findings: bool) -> None:
        self._prints_findings, self._bar = prints_findings, contextlib.ExitStack()
        self._is_terminal = sys.stderr.isatty()

    def __call__(self, event: Any) -> None:
        if isinstance(event, str):
            _remark(event)
        elif isinstance(event, Report):
            if self._prints_findings:
                print(event, flush=True)
        elif not self._is_terminal:
            if event.trial and event.trial.started_at:
                _remark(event)
        else:
            self._progress = event
            if not event.trial:
                self._draw()
            elif event.trial.reason and event.trial.started_at:
                _remark(event.line)
            if event.done == event.total:
                self.close()

    def _draw(self) -> None:
        from rich.console import Console
        from rich.live import Live
        from rich.progress_bar import ProgressBar
        from rich.table import Table

        def draw() -> Table:
            grid = Table.grid(padding=(0, 1))
            grid.add_row(ProgressBar(self._progress.total, self._progress.done, width=24), self._progress.summary)
            return grid

        self.close()
        self._bar.enter_context(Live(get_renderable=draw, console=Console(stderr=True), redirect_stdout=False))

    def close(self) -> None:
        self._bar.close()
