"""Measure whether coding agents write working code with an SDK, and what moved the score. Start with `Lab`."""

TYPE_CHECKING = False  # importing `typing` would be most of the time that importing cohortlab takes
if TYPE_CHECKING:
    from cohortlab.api import Lab
    from cohortlab.errors import CohortlabError, LabError

__all__ = ["CohortlabError", "Lab", "LabError"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'cohortlab' has no attribute '{name}'")
    return getattr(__import__("cohortlab.api" if name == "Lab" else "cohortlab.errors", fromlist=[name]), name)
