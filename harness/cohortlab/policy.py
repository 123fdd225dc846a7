"""The one table that says what follows from each reason for a trial to have no grade.

None of these is graded, and none counts in a rate. A limit that the agent itself runs into is not listed: such a trial
is graded on what it left, and counted.
"""

from collections.abc import Collection
from typing import Literal, NamedTuple

from cohortlab.errors import Reason


class Policy(NamedTuple):
    outcome: Literal["infra_error", "not_run"] = "infra_error"
    transient: bool = False  # worth another try
    keeps_work: bool = False  # a resume grades it, so nothing was paid for in vain
    halts: Literal["experiment", "run"] | None = None  # it will not heal, so launch no more of these


POLICY = {
    Reason.BAD_KEY: Policy(halts="experiment"),
    Reason.NO_CREDIT: Policy(halts="experiment"),
    Reason.USAGE_LIMIT: Policy("not_run", halts="experiment"),
    Reason.BAD_CERTIFICATE: Policy(halts="experiment"),
    Reason.AGENT_TOO_OLD: Policy(halts="experiment"),
    Reason.UNKNOWN_MODEL: Policy(halts="experiment"),
    Reason.RATE_LIMITED: Policy(transient=True),
    Reason.PROVIDER_DOWN: Policy(transient=True),
    Reason.STREAM_CUT: Policy(transient=True),
    Reason.PROVIDER_REJECTED: Policy(),
    Reason.MODEL_REFUSED: Policy(),
    Reason.NOT_DELIVERED: Policy(),
    Reason.CONTAMINATED: Policy(),
    Reason.UPSTREAM_DOWN: Policy(transient=True),
    Reason.NOT_SCRIPTED: Policy(halts="experiment"),
    Reason.AGENT_CRASHED: Policy(),
    Reason.CONTAINER_LOST: Policy(transient=True),
    Reason.SERVICE_FAILED: Policy(transient=True),
    Reason.SERVICE_LOST: Policy(),
    Reason.HOST_OVERLOADED: Policy(keeps_work=True),  # its grading has been tried again already
    Reason.ENGINE_DOWN: Policy(halts="run"),
    Reason.WORKER_LOST: Policy(halts="run"),  # only once the last is gone; until then trials move to the others
    Reason.DISK_FULL: Policy(halts="run"),
    Reason.CANARY_FAILED: Policy("not_run"),
    Reason.JUDGE_REFUSED: Policy(keeps_work=True),
    Reason.GRADER_ERROR: Policy(keeps_work=True),
    Reason.STAND_IN_GAP: Policy(keeps_work=True),
    Reason.HARNESS_BUG: Policy(halts="run"),
    Reason.RUN_BUDGET: Policy("not_run", halts="run"),
    Reason.INTERRUPTED: Policy("not_run", halts="run"),
}


def exit_code(reasons: Collection[str]) -> int:
    """Of a run in which these left some trials without a grade."""
    return 1 if set(reasons) == {Reason.CANARY_FAILED} else 3
