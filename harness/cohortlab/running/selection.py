"""What the user asked a run to do. Whatever is left out comes from the cohort's matrix and the suite."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Selection:
    cohort: str | None = None
    suites: Sequence[str] = ()
    evals: Sequence[str] = ()
    experiments: Sequence[str] = ()
    agents: Sequence[str] = ()
    models: Sequence[str] = ()
    contexts: Sequence[str] = ()
    command: str | None = None
    reps: int | None = None
    timeout: float | None = None
    budget: float | None = None
    rehearse: bool = False
