"""The errors that the harness raises on purpose. Any other exception is a bug in the harness."""

import contextlib
import difflib
import errno
from collections.abc import Collection, Iterable, Iterator
from enum import StrEnum


class CohortlabError(Exception):
    """Any error that cohortlab raises on purpose. The message says what is wrong and what to do."""

    exit_code = 3


class LabError(CohortlabError):
    """Bad usage, or a lab file that needs fixing."""

    exit_code = 2


class MissingKey(LabError):
    """Its arguments are the need and the fix, which is another one where the shell's variables do not count."""

    def __str__(self) -> str:
        return " ".join(self.args)


class Reason(StrEnum):
    """Why a trial has no grade."""

    BAD_KEY = "bad_key"
    NO_CREDIT = "no_credit"
    USAGE_LIMIT = "usage_limit"
    BAD_CERTIFICATE = "bad_certificate"
    AGENT_TOO_OLD = "agent_too_old"
    UNKNOWN_MODEL = "unknown_model"
    RATE_LIMITED = "rate_limited"
    PROVIDER_DOWN = "provider_down"
    PROVIDER_REJECTED = "provider_rejected"
    STREAM_CUT = "stream_cut"
    MODEL_REFUSED = "model_refused"
    NOT_DELIVERED = "not_delivered"
    CONTAMINATED = "contaminated"
    UPSTREAM_DOWN = "upstream_down"
    NOT_SCRIPTED = "not_scripted"
    AGENT_CRASHED = "agent_crashed"
    CONTAINER_LOST = "container_lost"
    SERVICE_FAILED = "service_failed"
    SERVICE_LOST = "service_lost"
    HOST_OVERLOADED = "host_overloaded"
    ENGINE_DOWN = "engine_down"
    WORKER_LOST = "worker_lost"
    DISK_FULL = "disk_full"
    CANARY_FAILED = "canary_failed"
    JUDGE_REFUSED = "judge_refused"
    GRADER_ERROR = "grader_error"
    STAND_IN_GAP = "stand_in_gap"
    HARNESS_BUG = "harness_bug"
    RUN_BUDGET = "run_budget"
    INTERRUPTED = "interrupted"


class InfraError(CohortlabError):
    """A fault of the provider, the engine or the harness, which says nothing about the agent's work."""

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason

    def __reduce__(self) -> tuple[object, ...]:
        return InfraError, (self.reason, str(self))


class UnusableWork(Exception):
    """The work cannot be graded, and that is its own doing, so its trial fails."""


def raise_for_gaps(gaps: Iterable[str]) -> None:
    """Each says what the work asked for that the real service has and a stand-in lacks."""
    if found := list(dict.fromkeys(gaps)):
        raise InfraError(Reason.STAND_IN_GAP, "; ".join(found)[:1000])


def disk_fault(error: BaseException) -> InfraError | None:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return InfraError(Reason.DISK_FULL, "the disk that holds the lab is full")
    return None


@contextlib.contextmanager
def naming_the_file(where: object, fix: str = "") -> Iterator[None]:
    """A file that cannot be read or written is the lab's to mend, unless the disk is full."""
    try:
        yield
    except OSError as error:
        raise (error if disk_fault(error) else LabError(f"{where}: {error.strerror}. {fix}".rstrip())) from None


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """The end of a sentence about an unknown name: the nearest known one, or else all of them."""
    names = sorted(set(known))
    if close := difflib.get_close_matches(word, names, n=1):
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {', '.join(names)}." if names else "There are none."


def require_known(names: Iterable[str | None], known: Collection[str], problem: str) -> None:
    """Raises LabError for the first name that is not known. `problem` is the message up to that name."""
    for name in names:
        if name is not None and name not in known:
            raise LabError(f"{problem} '{name}'. {did_you_mean(name, known)}")
