"""The commands that publish results, and their options."""

from pathlib import Path

from cohortlab.cli.options import Commands, command, engine_options, json_option, positive


def add_publishing_commands(commands: Commands) -> None:
    publish = command(commands, "publish", "publish:publish", "write RESULTS.md, a chart and the README's results")
    publish.add_argument("--run", metavar="RUN", help="default: the latest that measured a model")
    publish.add_argument("--allow-rehearsal", action="store_true", help="publish a rehearsal, marked as one throughout")

    view = command(commands, "view", "view:view", "open the report in a browser, or write it as one file")
    view.add_argument("--run", metavar="RUN", help="default: the latest")
    view.add_argument("--out", metavar="FILE", type=Path, help="write one HTML file to share")
    view.add_argument("--details", action="store_true", help="with --out, include transcripts, diffs and check output")
    view.add_argument("--port", type=positive(int), help="on 127.0.0.1; default: a free one")
    view.add_argument("--no-open", dest="open", action="store_false", help="only print the address")

    _add_weekly_commands(commands)


def _add_weekly_commands(commands: Commands) -> None:
    secrets = "a folder of files, each named after the variable that it holds"
    weekly = command(commands, "weekly", "weekly:weekly", "run both cohorts, compare, bisect a drop, and publish")
    weekly.add_argument("--budget", type=positive(float), metavar="USD", help="for the job; default: weekly.toml's")
    weekly.add_argument("--rehearse", action="store_true", help="with a scripted model: no key, spend or publishing")
    when = weekly.add_mutually_exclusive_group()
    when.add_argument("--resume", action="store_true", help="finish the last job, even if it gave a verdict")
    when.add_argument("--if-due", action="store_true", help="only if the schedule calls for a job; for cron")
    weekly.add_argument("--secrets", metavar="DIR", type=Path, action="append", default=[], help=secrets)
    engine_options(weekly)
    json_option(weekly)

    scheduler = command(commands, "scheduler", "scheduler:scheduler", "run the weekly job from cron, in a container")
    scheduler.add_argument("action", choices=("start", "stop"))
    scheduler.add_argument("--secrets", metavar="DIR", type=Path, help=secrets)
    engine_options(scheduler)

    affected = command(commands, "affected", "affected:affected", "list the evals that a branch's changes reach")
    affected.add_argument("since", metavar="REF", help="the branch or commit that it left, such as origin/main")
    json_option(affected)
