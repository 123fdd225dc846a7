"""Readying the agent's sources for a type check that it has no say in."""

from pathlib import Path

from cohortlab.grading import Work

RIG = Path(__file__).parent
SOURCES = (".ts", ".tsx", ".mts", ".js", ".jsx", ".mjs")
SLOW = 900  # seconds for one step: a busy machine must not fail a good app


def prepare(work: Work, start: str) -> None:
    """`start` names the starting files whose tsconfig.json is put back."""
    assert any(lines for path, lines in work.added.items() if path.endswith(SOURCES)), "no code was written"
    work.run((RIG / "prepare.sh").read_text()).check()
    work.write("tsconfig.json", (RIG.parent / "starts" / start / "tsconfig.json").read_bytes())
