"""A cohort's folder, and making a new one from its week."""

import datetime
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from cohortlab.errors import LabError
from cohortlab.files import read_text, write_atomically
from cohortlab.lab.models import CohortConfig
from cohortlab.lab.packages import Origin
from cohortlab.lab.parsing import read_model


@dataclass(frozen=True, eq=False)
class Cohort:
    folder: Path
    swaps: Mapping[str, Mapping[str, Origin | str]] = field(default_factory=dict)  # of --with, by lock and package
    label: str = ""  # follows its name in a run that has taken some locks from elsewhere

    @property
    def name(self) -> str:
        return self.folder.name + self.label

    @property
    def file(self) -> Path:
        return self.folder / "cohort.toml"

    @cached_property
    def config(self) -> CohortConfig:
        return read_model(self.file, CohortConfig)

    @property
    def floats(self) -> bool:
        return self.config.date is None

    @property
    def cutoff(self) -> str:
        """The first moment that is too late; empty if it floats."""
        return f"{self.config.date + datetime.timedelta(days=1)}T00:00:00Z" if self.config.date else ""

    def covers(self, suite: str) -> bool:
        return not self.config.suites or suite in self.config.suites

    def skips(self, suite: str, context: str) -> bool:
        parts = {context, "skill", "mcp"} if context == "skill_mcp" else {context}
        return not parts.isdisjoint(self.config.skip_contexts.get(suite, ()))


def today() -> datetime.date:
    """In UTC, as cohorts' dates are."""
    return datetime.datetime.now(datetime.UTC).date()


def week_of(day: datetime.date) -> str:
    """The name of the cohort that takes in this day."""
    return f"{day:%Gw%V}"


def last_day_of(name: str) -> datetime.date:
    """The Sunday that ends an ISO week written as 2026w39."""
    try:
        if week := re.fullmatch(r"(\d{4})w(\d\d)", name):
            return datetime.date.fromisocalendar(int(week[1]), int(week[2]), 7)
    except ValueError:
        raise LabError(f"{name}: that year has no such ISO week.") from None
    raise LabError(f"No cohort '{name}'. Name a new one after its ISO week, such as 2026w39, or write its cohort.toml.")


def create_cohort(folder: Path, template: Cohort | None) -> Cohort:
    """A cohort dated by its name, with the template's interpreters and matrix.

    The template's overrides and skipped contexts are left behind: they were chosen for another date.
    """
    text = read_text(template.file) if template else ""
    text = re.sub(r"(?m)^(#.*\n)*[ \t]*(date|skip_contexts(\.\S+)?)\s*=.*\n?", "", text)
    text = re.sub(r"(?m)^(#.*\n)*\[(overrides|skip_contexts)\b.*\n?(?:(?!\[).*\n?)*", "", text)
    write_atomically(folder / "cohort.toml", f"date = {last_day_of(folder.name)}\n{text}")
    return Cohort(folder)
