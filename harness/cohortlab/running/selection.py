"""What the user asked a run to do. Whatever is left out comes from the cohort's matrix and the suite."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Selection:
    cohort: str | None = None
    suites: Sequence[str] = ()
    evals: Sequence[str] = ()
    filters: Sequence[str] = ()  # each `key=value`, on frontmatter
    experiments: Sequence[str] = ()
    agents: Sequence[str] = ()
    models: Sequence[str] = ()
    contexts: Sequence[str] = ()
    swaps: Sequence[str] = ()  # each `package=source`, from --with
    mcp: bool = False
    spike: bool = False
    command: str | None = None
    reps: int | None = None
    timeout: float | None = None
    budget: float | None = None
    judge_model: str | None = None
    baseline: str | None = None
    rehearse: bool = False
    until_decided: bool = False
