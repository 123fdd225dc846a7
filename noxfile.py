"""The lab's sessions, and those for working on cohortlab itself. Each sets up .venv first, so any nox will do."""

import sys
from pathlib import Path

import nox

ROOT = Path(__file__).resolve().parent
sys.path.insert(0, str(ROOT / "harness"))

from cohortlab.sessions import register  # noqa: E402

DEMO = ("run", "--suite", "starter", "--experiment", "sonnet", "--context", "cold,skill")


def python(session: nox.Session) -> str:
    session.run(sys.executable, ROOT / "scripts/bootstrap.py", external=True, log=False)
    return str(ROOT / ".venv/bin/python")


cohortlab = register(ROOT, python)


@nox.session(venv_backend="none", default=False)
def demo(session: nox.Session) -> None:
    """Drive the real Claude Code through the starter suite, against the scripted model."""
    cohortlab(session, *DEMO, "--rehearse", *session.posargs)
    print("\nTo measure a real model, set ANTHROPIC_API_KEY in the shell or in .env, and run:\n")
    print(f"  .venv/bin/cohortlab {' '.join(DEMO)} --budget 10")


@nox.session(venv_backend="none", default=False)
def lint(session: nox.Session) -> None:
    """Run ruff on all code, and the type checker and the contract of the layers on the source."""
    for tool in (("ruff", "check"), ("ruff", "format", "--check"), ("mypy",)):
        session.run(python(session), "-m", *tool, external=True)
    session.run(ROOT / ".venv/bin/lint-imports", "--no-cache", external=True)


@nox.session(venv_backend="none", default=False)
def test(session: nox.Session) -> None:
    """Run the tests, those on real containers included. Options of pytest follow --."""
    # The tests start cohortlab a thousand times, and Python may be set to keep no bytecode.
    session.run(python(session), "-m", "compileall", "-q", "harness", external=True)
    session.run(
        python(session), "-m", "pytest", "--numprocesses=3", "--dist=worksteal", *session.posargs, external=True
    )


@nox.session(venv_backend="none", default=False)
def bench(session: nox.Session) -> None:
    """Measure the figures of docs/performance.md. The names of its parts follow --."""
    session.run(python(session), "benchmarks/speed", *session.posargs, external=True)
