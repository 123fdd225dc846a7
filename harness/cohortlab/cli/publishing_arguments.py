"""The commands that publish results, and their options."""

from cohortlab.cli.options import Commands


def add_publishing_commands(commands: Commands) -> None:
    """None is built in yet."""
