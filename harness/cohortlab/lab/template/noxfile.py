"""This lab's sessions: `nox --list` shows them. They need the nox that was installed with cohortlab."""

import sys
from pathlib import Path

import nox

try:
    from cohortlab.sessions import register
except ModuleNotFoundError:
    sys.exit("This nox cannot import cohortlab. Use the one that was installed with it: see README.md.")

cohortlab = register(Path(__file__).resolve().parent)


@nox.session(venv_backend="none", default=False)
def demo(session: nox.Session) -> None:
    """Rehearse the newest cohort's matrix against the scripted model: no key, no spend."""
    cohortlab(session, "run", "--rehearse", *session.posargs)
