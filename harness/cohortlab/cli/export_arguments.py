"""The export command's options."""

from cohortlab.cli.options import Commands


def add_export_command(commands: Commands) -> None:
    """No format is built in yet."""
