"""All that is told about one run, gathered once for the published files and for the report."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from cohortlab.analysis.lift import grouped
from cohortlab.history.choosing import twin_of
from cohortlab.history.database import History, Row
from cohortlab.history.scorecard import Scorecard, scorecard_of
from cohortlab.reporting import plain
from cohortlab.reporting.actions import Action, actions_for
from cohortlab.reporting.scorecard import section_of
from cohortlab.reporting.shifts import RunChange, broken_answers, causes_of, shifts_of
from cohortlab.results.jobs import ANSWERS
from cohortlab.results.records import RunRecord
from cohortlab.results.run_folder import RunFolder


class Section(NamedTuple):
    """One suite and experiment on one environment. Only within it are contexts set against each other."""

    title: str
    cells: list[Row]
    arms: list[Row]
    lifts: list[Row]
    packages: list[str]  # the interpreters, and the suite's own


@dataclass(frozen=True)
class Summary:
    card: Scorecard
    record: RunRecord
    shifts: Sequence[RunChange]
    twin: Summary | None = None  # of a weekly job, its run on the newest releases
    answer_breakers: Sequence[str] = ()

    @classmethod
    def of(cls, history: History, run: str) -> Summary:
        def read(name: str) -> Summary:
            return cls(scorecard_of(history, name), RunFolder(history.root, name).record, ())

        twin = twin_of(history, run)
        return dataclasses.replace(
            read(run),
            shifts=shifts_of(history, run),
            twin=read(twin) if twin else None,
            answer_breakers=causes_of(history, run).get(ANSWERS, ()),
        )

    @property
    def name(self) -> str:
        return str(self.card.run["run"])

    @property
    def date(self) -> str | None:
        return f"{self.card.run['started_at']:%Y-%m-%d}" if self.card.run["started_at"] else None

    @cached_property
    def rehearsal(self) -> bool:
        """Even if only some of its trials are."""
        return any(trial.rehearsal for trial in self.record.trials)

    @property
    def headline(self) -> str:
        return plain.headline(self.card)

    @property
    def answers(self) -> list[plain.Answer]:
        return plain.answers(self.card, self.shifts, self.twin.card if self.twin else None)

    @property
    def warnings(self) -> list[str]:
        """What belongs on the first screen beside the answers: caveats, and trouble on the newest releases."""
        lines = plain.caveats(self.card)
        if self.twin:
            lines.append(broken_answers(self.twin.record, self.answer_breakers))
            later = [shift for shift in self.shifts if shift.comparison.after.name == self.twin.name]
            lines += [str(shift) for shift in later if shift.comparison.changes.dropped or shift.culprits]
        return list(filter(None, lines))

    @property
    def contexts(self) -> list[str]:
        """The baseline first."""
        names = {cell["context"] for cell in self.card.cells}
        return sorted(names, key=lambda name: (name != self.card.baseline, name))

    @cached_property
    def actions(self) -> list[Action]:
        return actions_for(self.record.trials)

    @cached_property
    def sections(self) -> list[Section]:
        cells, arms, lifts = (grouped(rows, section_of) for rows in (self.card.cells, self.card.arms, self.card.lift))
        sections = []
        for key, own in cells.items():
            several = sum(other[:2] == key[:2] for other in cells) > 1
            title = f"{key[0]}, {key[1]}" + f", environment {key[2] or 'not recorded'}" * several
            ordered = sorted(arms[key], key=lambda arm: self.contexts.index(arm["context"]))
            named = {
                (p["ecosystem"] != "interpreter", f"{p['name']} {p['version']}") for p in self.card.packages_of(own[0])
            }
            sections.append(Section(title, own, ordered, lifts.get(key, []), [text for _, text in sorted(named)]))
        return sections
