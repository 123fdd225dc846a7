"""weekly.toml, and the secret files. The scheduler reads them every minute, so this imports little."""

import datetime
import re
import zoneinfo
from pathlib import Path

from cronsim import CronSim, CronSimError
from pydantic import Field, field_validator

from cohortlab.errors import LabError, naming_the_file
from cohortlab.files import read_text
from cohortlab.lab.fields import Model
from cohortlab.lab.parsing import read_model

OF_MANY_LINES = ("ANTHROPIC_CUSTOM_HEADERS", "GOOGLE_APPLICATION_CREDENTIALS")
FILE = "weekly.toml"


class Latest(Model):
    """The part of the pinned matrix that runs again on the newest releases."""

    cohort: str = "latest"
    suite: str | None = None
    experiment: str | None = None
    context: str | None = None


class Settings(Model):
    schedule: str = "0 3 * * 1"
    timezone: str = "UTC"
    budget_usd: float = Field(default=25, gt=0, allow_inf_nan=False)
    cohort: str | None = None
    concurrency: int | None = Field(default=None, ge=1)
    keep_jobs: int = Field(default=4, ge=1)
    latest: Latest = Latest()

    @field_validator("schedule")
    @classmethod
    def _is_cron(cls, schedule: str) -> str:
        try:
            if len(schedule.split()) == 5 and next(CronSim(schedule, datetime.datetime.now(datetime.UTC)), None):
                return schedule
        except CronSimError:
            pass
        raise ValueError("must be the five fields of a cron line, such as '0 3 * * 1' for Mondays at 03:00")

    @field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, name: str) -> str:
        try:
            zoneinfo.ZoneInfo(name)
        except zoneinfo.ZoneInfoNotFoundError, ValueError, OSError:
            raise ValueError("must name a time zone, such as UTC or Europe/Paris") from None
        return name

    def due_after(self, time: datetime.datetime) -> datetime.datetime:
        return next(CronSim(self.schedule, time.astimezone(zoneinfo.ZoneInfo(self.timezone))))


def read_settings(root: Path) -> Settings:
    return read_model(root / FILE, Settings) if (root / FILE).exists() else Settings()


def read_secrets(folder: Path) -> dict[str, str]:
    """Each file holds the value of the variable that it is named after."""
    with naming_the_file(f"--secrets: {folder}"):
        files = sorted(file for file in folder.iterdir() if not file.name.startswith(".") and file.is_file())
    secrets = {}
    for file in files:
        if not re.fullmatch(r"[A-Za-z_]\w*", file.name):
            raise LabError(f"{file}: name a secret file after its variable alone, such as ANTHROPIC_API_KEY.")
        value = read_text(file).strip()
        lines = value.splitlines() if file.name in OF_MANY_LINES else [value]
        if not all(map(str.isprintable, lines)) or value.startswith(f"{file.name}="):
            raise LabError(f"{file}: must hold the value alone, on one line.")
        secrets[file.name] = value
    return {name: value for name, value in secrets.items() if value}
