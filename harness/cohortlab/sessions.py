"""A lab's nox sessions. They only call the command line, so this module needs nothing but nox."""

import sys
from collections.abc import Callable
from pathlib import Path

import nox
from nox.command import CommandFailed

Python = Callable[[nox.Session], str]


def register(root: Path, python: Python = lambda session: sys.executable) -> Callable[..., None]:
    """Add the sessions of the lab at `root`. Returns the function that they use to call cohortlab."""

    def cohortlab(session: nox.Session, *args: str) -> None:
        argv = (python(session), "-m", "cohortlab", *args, "--start-engine")
        try:
            session.run(*argv, env={"COHORTLAB_FROM_NOX": "1"}, external=True, log=False, stderr=None)
        except CommandFailed as failure:
            session.error(failure.reason)

    def add(name: str, summary: str, *args: str) -> None:
        def run(session: nox.Session) -> None:
            cohortlab(session, *args, *session.posargs)

        run.__doc__ = summary
        nox.session(name=name, venv_backend="none", default=False)(run)

    for file in sorted(root.glob("cohorts/*/cohort.toml")):
        name = file.parent.name
        summary = f"Run the matrix of {name}. Options of `cohortlab run` follow --."
        add(f"matrix-cohort-{name}", summary, "run", "--cohort", name)
    add("lock-cohort", "Write a cohort's locks, or make a new cohort: nox -s lock-cohort -- 2027w01", "lock")
    add("canary", "Prove the graders on their right and wrong answers.", "canary")
    add("weekly", "Run the weekly job once: both cohorts, the comparisons, and publishing.", "weekly")
    return cohortlab
