"""Which arms of a run reach the model, and so whether a baseline has anything to be compared with.

An undelivered trial is refused at its first request, and costs nothing. So a baseline waits until one of its arms has
got past that request, and is stopped if none can.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from cohortlab.errors import InfraError, Reason
from cohortlab.lab.evals import Eval
from cohortlab.results.records import TrialRecord
from cohortlab.results.trial_folder import TrialFolder
from cohortlab.running.identity import Trial

MAX_ERRORS_IN_A_ROW = 5  # in one arm; the next would very likely be paid for and lost too
EVALS_TO_TRY = 2  # one eval's own starting files can keep a skill from the model


class ArmName(NamedTuple):
    suite: str
    experiment: str
    context: str


@dataclass
class Arm:
    trusted: bool = False  # it has been delivered, or there is no telling
    fault: InfraError | None = None  # why it was stopped as undeliverable
    misses: int = 0  # in a row
    evals: set[Eval] = field(default_factory=set)
    waiting: dict[Trial, None] = field(default_factory=dict)
    under_way: dict[Trial, tuple[TrialFolder, int]] = field(default_factory=dict)  # with its earlier attempts' calls

    @property
    def reaches_the_model(self) -> bool:
        return self.trusted or any(len(folder.calls) > earlier for folder, earlier in self.under_way.values())


class BaselineGate:
    def __init__(self, baseline: str | None, earlier: Iterable[TrialRecord]) -> None:
        self._baseline = baseline
        graded = (ArmName(record.suite, record.experiment, record.context) for record in earlier if not record.reason)
        self._arms = {name: Arm(trusted=True) for name in graded}

    @property
    def compared(self) -> set[ArmName]:
        """The arms that still run beside a baseline."""
        live = {name for name, arm in self._arms.items() if not arm.fault}
        beside = {name[:2] for name in live if name.context == self._baseline}
        return {name for name in live if name.context != self._baseline and name[:2] in beside}

    @property
    def any_stopped(self) -> bool:
        return any(arm.fault for arm in self._arms.values())

    def expect(self, trials: Iterable[Trial]) -> None:
        for trial in trials:
            arm, context = self._arms.setdefault(_name_of(trial), Arm()), trial.prepared.context
            arm.trusted |= not (context.servers or (context.parts and trial.cell.agent.lists_context))
            arm.evals.add(trial.cell.eval)
            arm.waiting[trial] = None

    def holds_back(self, trial: Trial) -> bool:
        live = [arm for arm in self._measured_against(trial).values() if not arm.fault]
        return bool(live) and not any(arm.reaches_the_model for arm in live)

    def next_to_try(self, held: Trial) -> Trial | None:
        """A trial that may release this one, unless such a trial is under way."""
        idle = (arm for arm in self._measured_against(held).values() if not (arm.fault or arm.under_way))
        return next((trial for arm in idle for trial in arm.waiting), None)

    def stopped_by(self, trial: Trial) -> InfraError | None:
        arms = self._measured_against(trial)
        if arms and all(arm.fault for arm in arms.values()):
            causes = "; ".join(f"{context}: {arm.fault}" for context, arm in sorted(arms.items()))
            return InfraError(Reason.NOT_DELIVERED, f"no arm that it is the baseline of can be delivered ({causes})")
        return self._arms[_name_of(trial)].fault

    def begin(self, trial: Trial, folder: TrialFolder) -> None:
        arm = self._arms[_name_of(trial)]
        del arm.waiting[trial]
        arm.under_way[trial] = (folder, len(folder.calls))

    def end(self, trial: Trial, record: TrialRecord) -> None:
        arm = self._arms[_name_of(trial)]
        del arm.under_way[trial]
        if record.reason != Reason.NOT_DELIVERED:
            arm.trusted, arm.misses = True, 0
            arm.fault = arm.fault if record.reason else None  # it was under way when others failed, and it got through
        elif record.outcome == "infra_error":
            arm.misses += 1
            may_heal = arm.trusted or trial.prepared.context.server_names
            patience = MAX_ERRORS_IN_A_ROW if may_heal else min(EVALS_TO_TRY, len(arm.evals))
            if arm.misses >= patience or not (arm.trusted or arm.waiting or arm.under_way):
                arm.fault = arm.fault or InfraError(Reason.NOT_DELIVERED, str(record.detail))

    def _measured_against(self, trial: Trial) -> dict[str, Arm]:
        """By context, the arms that this trial exists for. Only a baseline's has any."""
        own = _name_of(trial)
        if own.context != self._baseline:
            return {}
        return {name.context: arm for name, arm in self._arms.items() if name != own and name[:2] == own[:2]}


def _name_of(trial: Trial) -> ArmName:
    return ArmName(trial.cell.suite.name, trial.cell.name, trial.cell.context)
