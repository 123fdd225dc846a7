"""Whether the schedule calls for a job now."""

import datetime
from pathlib import Path

from pydantic import AwareDatetime, BaseModel

from cohortlab.files import write_atomically
from cohortlab.lab.parsing import read_json
from cohortlab.notices import say
from cohortlab.weekly.jobs import Job, state_folder
from cohortlab.weekly.settings import Settings


class Scheduled(BaseModel):
    since: AwareDatetime  # no time before this counts as missed


def is_due(root: Path, settings: Settings, last: Job | None, now: datetime.datetime) -> bool:
    """Whether a scheduled time has passed since the last job began. However many have, one job makes up for them."""
    file = state_folder(root) / "scheduled.json"
    if not file.is_file():
        write_atomically(file, Scheduled(since=now).model_dump_json())
        say(f"The first scheduled job is due at {settings.due_after(now):%Y-%m-%d %H:%M %Z}.")
    since = read_json(file, Scheduled).since
    return settings.due_after(max(since, last.started_at) if last else since) <= now
