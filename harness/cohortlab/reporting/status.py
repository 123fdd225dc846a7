"""How a run went, and why each trial that did not pass did not."""

import textwrap
from dataclasses import dataclass, field

from cohortlab.history.database import Row
from cohortlab.reporting import Report
from cohortlab.reporting.scorecard import REHEARSAL, progress_of


@dataclass
class Status(Report):
    """How many of a run's trials had each outcome and, if asked, why each that did not pass did not."""

    run: Row  # of the view `runs`
    outcomes: list[Row]
    failed: list[Row] | None = field(default=None, repr=False)

    def as_json(self) -> object:
        return {key: value for key, value in vars(self).items() if value is not None}

    def __str__(self) -> str:
        run = self.run
        lines = [f"Run {run['run']}" + f", cohort {run['cohort']}" * bool(run["cohort"]) + f": {progress_of(run)}"]
        lines += [REHEARSAL] * bool(run["rehearsal"])
        lines += [
            f"{row['trials']:>6,} {row['outcome']}" + f" ({row['reason']})" * bool(row["reason"])
            for row in self.outcomes
        ]
        return "\n\n".join(["\n".join(lines), *map(_failure, self.failed or ())])


def _failure(row: Row) -> str:
    why = row["reason"] or (row["stopped_by"] and f"stopped by {row['stopped_by']}")
    lines = [row["detail"]] if row["detail"] else []
    for check in row["checks"] or ():
        detail = textwrap.indent(check["detail"] or "", "    ").lstrip()
        lines.append(f"{check['name']}{'' if check['required'] else ' (advisory)'}: {detail}")
    if row["started_at"]:
        lines.append(f"transcript: {row['transcript'] or 'not on this machine'}")
    heading = f"{row['suite']}/{row['eval']}, {row['experiment']}, {row['context']}, rep {row['rep']}: {row['outcome']}"
    return "\n".join([heading + (f" ({why})" if why else ""), textwrap.indent("\n".join(lines), "  ")])
