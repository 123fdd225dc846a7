"""The weekly command. The scheduler calls it every minute, so it imports little until a job is due."""

import datetime
import os
from argparse import Namespace
from pathlib import Path

from cohortlab.cli import load_handler
from cohortlab.cli.arguments import build_parser
from cohortlab.errors import CohortlabError, LabError
from cohortlab.lab.root import find_root
from cohortlab.notices import say
from cohortlab.weekly.jobs import Job, all_jobs, only_job
from cohortlab.weekly.settings import Settings, read_secrets, read_settings
from cohortlab.weekly.timing import is_due

MOST_STARTS = 5  # of one job by the schedule, so that one that always dies is not tried for ever


def weekly(args: Namespace) -> int:
    root = find_root()
    settings = read_settings(root)
    for folder in args.secrets:
        os.environ.update(read_secrets(folder))
    with only_job(root) as alone:
        if not alone and not args.if_due:
            raise CohortlabError("This lab's weekly job is under way in another process. Wait for it to end.")
        job = _job(root, settings, args) if alone else None
        return _run(root, settings, job, args) if job else 0


def _job(root: Path, settings: Settings, args: Namespace) -> Job | None:
    last, now = next(reversed(all_jobs(root, args.rehearse)), None), datetime.datetime.now(datetime.UTC)
    if last and (args.resume or not last.verdict):
        say(f"Resuming {last.name}.")
        return last
    if args.resume:
        raise LabError("--resume: this lab has had no weekly job yet. Leave it out.")
    if args.if_due and not is_due(root, settings, last, now):
        return None
    return Job(started_at=now, rehearsal=args.rehearse)


def _run(root: Path, settings: Settings, job: Job, args: Namespace) -> int:
    from cohortlab.lab.lab import Lab
    from cohortlab.report.text import show, show_json
    from cohortlab.weekly.steps import Week
    from cohortlab.weekly.verdict import WEBHOOK, Verdict, notify

    lab = Lab(root)
    job.starts, job.verdict, job.budget_usd = job.starts + 1, None, args.budget or job.budget_usd
    job.save(root)
    if args.if_due and job.starts > MOST_STARTS:
        gave_up = f"It was cut short {MOST_STARTS} times. See the log, then run `cohortlab weekly --resume`."
        verdict = Verdict(job.name, job.rehearsal, [("incomplete", gave_up)])
    else:
        verdict = Week(lab, settings, job, _command).run(args.start_engine)
    if args.json:
        show_json(verdict.as_data())
    else:
        show(verdict.text)
    undelivered = (url := lab.variables.get(WEBHOOK)) and notify(url.strip(), verdict)
    if undelivered:
        say(f"The webhook did not get the verdict: {undelivered}.")
    if verdict.status in ("failed", "incomplete"):
        say(f"Once the cause is gone, finish it with `cohortlab weekly --resume{' --rehearse' * job.rehearsal}`.")
    job.verdict = verdict.status
    job.save(root)
    return verdict.exit_code or (3 if undelivered else 0)


def _command(argv: list[str]) -> int:
    args = build_parser().parse_args(argv)
    return load_handler(args.handler)(args)
