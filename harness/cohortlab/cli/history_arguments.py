"""The commands that read results, and their options."""

import argparse
from pathlib import Path

from cohortlab.cli.gates import add_gate_options
from cohortlab.cli.options import Commands, command, engine_options, json_option, positive, selector


def _bands(text: str) -> tuple[float, float]:
    try:
        weak, validated = map(float, text.split(","))
    except ValueError:
        weak = validated = 0
    if not 0 <= weak < validated <= 100 or validated < 1:
        raise argparse.ArgumentTypeError("takes two numbers of points, the smaller first, such as 10,30")
    return weak / 100, validated / 100


def add_history_commands(commands: Commands) -> None:
    status = command(commands, "status", "history:status", "show how a run went")
    status.add_argument("run", metavar="RUN", nargs="?", help="default: the latest")
    status.add_argument("--failed", action="store_true", help="which checks failed, why, and where the transcript is")
    json_option(status)

    scorecard = command(commands, "scorecard", "history:scorecard", "show pass rates, lift and its verdict")
    scorecard.add_argument("runs", metavar="RUN", nargs="*", help="default: the latest")
    scorecard.add_argument("--all", action="store_true", help="all runs, without rehearsals and replays")
    selector(scorecard, "--by", help="group by a column such as model or cohort, a frontmatter key, or package:NAME")
    scorecard.add_argument("--baseline", metavar="CONTEXT", help="default: the run's")
    scorecard.add_argument("--bands", type=_bands, metavar="WEAK,VALIDATED", help="of lift, in points; default 10,30")
    scorecard.add_argument("-k", type=positive(int), help="for pass@k and pass^k; default 3, or the fewest reps")
    add_gate_options(scorecard)
    json_option(scorecard)

    sql = command(commands, "sql", "sql:sql", "query all results with DuckDB")
    sql.add_argument("query", metavar="QUERY", help="SQL, or a .sql file")
    formats = sql.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="print JSON")
    formats.add_argument("--csv", action="store_true", help="print CSV")

    importing = command(
        commands, "import", "importing:import_results", "add Pixeltable's, Supabase's or Clerk's results"
    )
    importing.add_argument("file", metavar="FILE", type=Path, help="or a folder of Supabase's results")
    importing.add_argument("--run", metavar="NAME", help="default: made from the file's name")
    json_option(importing)

    compare = command(commands, "compare", "compare:compare", "show what moved between two runs, and what differs")
    _two_runs(compare)

    bisect = command(commands, "bisect", "bisect:bisect", "find the change that made a score drop")
    _two_runs(bisect)
    selector(bisect, "--eval", help="only these, by id or suite/id; default: all that dropped")
    bisect.add_argument("--budget", type=positive(float), metavar="USD", help="run the one-factor swaps, within this")
    bisect.add_argument("--command", metavar="SHELL", help="for swaps, if the runs were given one with --command")
    engine_options(bisect, concurrency=True)


def _two_runs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("before", metavar="A", help="the earlier run")
    parser.add_argument("after", metavar="B", help="the later run")
    json_option(parser)
