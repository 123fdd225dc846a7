"""The commands that read results, and their options."""

from cohortlab.cli.options import Commands, command, json_option


def add_history_commands(commands: Commands) -> None:
    status = command(commands, "status", "history:status", "show how a run went")
    status.add_argument("run", metavar="RUN", nargs="?", help="default: the latest")
    status.add_argument("--failed", action="store_true", help="which checks failed, why, and where the transcript is")
    json_option(status)

    scorecard = command(commands, "scorecard", "history:scorecard", "show a run's pass rates")
    scorecard.add_argument("run", metavar="RUN", nargs="?", help="default: the latest")
    json_option(scorecard)

    sql = command(commands, "sql", "history:sql", "query all results with DuckDB")
    sql.add_argument("query", metavar="QUERY")
    json_option(sql)
