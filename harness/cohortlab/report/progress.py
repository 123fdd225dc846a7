"""A run's progress: a live line in a terminal, and a plain line for each trial in a log."""

import contextlib
import datetime
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from cohortlab.history.records import TrialRecord
from cohortlab.notices import printable, say
from cohortlab.report.text import money


@dataclass
class Tally:
    total: int
    spent: Callable[[], float | None]  # None in a rehearsal
    uncounted: str = ""  # the agents whose spend cannot be seen
    done: int = 0
    passed: int = 0
    began: float = field(default_factory=time.monotonic)

    def add(self, record: TrialRecord) -> str:
        self.done += 1
        self.passed += record.outcome == "pass"
        why = f" ({record.reason}: {record.detail})" if record.reason else ""
        return f"{record.suite}/{record.eval} {record.experiment} {record.context} #{record.rep}: {record.outcome}{why}"

    def __str__(self) -> str:
        spend = "no spend" if (spent := self.spent()) is None else f"{money(spent)} spent"
        spend += f" apart from {self.uncounted}'s" * bool(self.uncounted)
        text = f"{self.done}/{self.total} done, {self.passed} passed, {spend}"
        if not 0 < self.done < self.total:
            return text
        left = (time.monotonic() - self.began) / self.done * (self.total - self.done)
        return f"{text}, {datetime.timedelta(seconds=round(left))} left"


@contextlib.contextmanager
def progress(tally: Tally) -> Iterator[Callable[[TrialRecord], None]]:
    if not sys.stderr.isatty():

        def log(record: TrialRecord) -> None:
            line = tally.add(record)
            if record.started_at:
                say(f"[{tally}] {line}")

        yield log
        return

    from rich.console import Console
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table

    def draw() -> Table:
        grid = Table.grid(padding=(0, 1))
        grid.add_row(ProgressBar(tally.total, tally.done, width=24), str(tally))
        return grid

    def update(record: TrialRecord) -> None:
        line = tally.add(record)
        if record.reason and record.started_at:
            live.console.out(printable(line), highlight=False)

    with Live(get_renderable=draw, console=Console(stderr=True), redirect_stdout=False) as live:
        yield update
