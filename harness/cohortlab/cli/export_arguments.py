"""The export command's options."""

from pathlib import Path

from cohortlab.cli.options import Commands, command, selector


def add_export_command(commands: Commands) -> None:
    export = command(commands, "export", "export:export", "write a run as a leaderboard's score files")
    export.add_argument(
        "format",
        metavar="FORMAT",
        nargs="?",
        help="print only this: scores, scores-mcp, scores-skills, agent-scores, llm-scores, or your module:function",
    )
    selector(export, "--run", help="repeats, or takes commas; default: the latest")
    export.add_argument("--out", metavar="PATH", type=Path, help="the folder to write to; with FORMAT, the file")
