"""The weekly job. The scheduler calls it every minute, so this imports little until a job is due."""

import datetime
import os
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import AwareDatetime, BaseModel

from cohortlab.errors import CohortlabError, LabError
from cohortlab.files import write_atomically
from cohortlab.lab.parsing import read_model
from cohortlab.lab.root import find_root, own_modules
from cohortlab.notices import say
from cohortlab.options import WeeklyOptions
from cohortlab.results.jobs import Job, all_jobs, only_job, state_folder
from cohortlab.weekly.settings import Settings, read_secrets, read_settings

if TYPE_CHECKING:
    from cohortlab.weekly.verdict import Verdict

MOST_STARTS = 5  # of one job by the schedule, so that one that always dies is not tried for ever


def weekly(options: WeeklyOptions) -> Verdict | None:
    """None where no job is due."""
    if options.resume and options.if_due:
        raise LabError("--resume is not allowed with --if-due. Leave one of them out.")
    settings = read_settings(root := find_root())
    for folder in options.secrets:
        os.environ.update(read_secrets(Path(folder)))
    with only_job(root) as alone:
        if not alone and not options.if_due:
            raise CohortlabError("This lab's weekly job is under way in another process. Wait for it to end.")
        if not (alone and (job := _job(root, settings, options))):
            return None
        from cohortlab.weekly.steps import Week

        job.starts, job.verdict, job.budget_usd = job.starts + 1, None, options.budget or job.budget_usd
        job.save(root)
        with own_modules(root):
            return Week(root, settings, job).run(options.start_engine, options.if_due and job.starts > MOST_STARTS)


def _job(root: Path, settings: Settings, options: WeeklyOptions) -> Job | None:
    last, now = next(reversed(all_jobs(root, options.rehearse)), None), datetime.datetime.now(datetime.UTC)
    if last and (options.resume or not last.verdict):
        say(f"Resuming {last.name}.")
        return last
    if options.resume:
        raise LabError("--resume: this lab has had no weekly job yet. Leave it out.")
    if options.if_due and not _is_due(root, settings, last, now):
        return None
    return Job(started_at=now, rehearsal=options.rehearse)


class Scheduled(BaseModel):
    since: AwareDatetime  # no time before this counts as missed


def _is_due(root: Path, settings: Settings, last: Job | None, now: datetime.datetime) -> bool:
    """Whether a scheduled time has passed since the last job began. However many have, one job makes up for them."""
    file = state_folder(root) / "scheduled.json"
    if not file.is_file():
        write_atomically(file, Scheduled(since=now).model_dump_json())
        say(f"The first scheduled job is due at {settings.due_after(now):%Y-%m-%d %H:%M %Z}.")
    since = read_model(file, Scheduled).since
    return settings.due_after(max(since, last.started_at) if last else since) <= now
