"""What to do about the trials that did not pass, by cause. Names only: a check's output may hold anything."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from cohortlab.analysis.lift import grouped
from cohortlab.errors import Reason
from cohortlab.results.records import TrialRecord
from cohortlab.text import some

# A trial is listed once, under the first of these that fits.
CAUSES = {
    "grader": ("The grader failed", "This is the lab's own fault. Mend the grader, then resume or regrade the run."),
    "ungraded": ("Not graded", "These say nothing about the agent. Remove the fault, and finish the run."),
    "unverified": ("Could not be verified", "A required check did not run. Supply what it needs, and regrade."),
    "stopped": ("Stopped by a limit", "See where the agent lost its time. Raise the limit if the task needs it."),
    "invented": ("Used an API that does not exist", "Show the real API where agents look, or add the one they expect."),
    "undescribed": (
        "Never loaded a skill that was listed by name alone",
        "The agent had no room for the description. Shorten the descriptions, or give fewer skills.",
    ),
    "unread": ("Never loaded the skill", "Reword the skill's description so that it matches these tasks."),
    "broken": ("Looked right, but failed when run", "Add a working example of this to the docs or the skill."),
    "failed": (
        "Failed a required check",
        "Read the failing trials, and cover what they miss in the docs or the skill.",
    ),
}


class Item(NamedTuple):
    eval: str
    contexts: str
    trials: int
    what: str


class Action(NamedTuple):
    cause: str
    advice: str
    trials: int
    items: list[Item]


def actions_for(trials: Sequence[TrialRecord]) -> list[Action]:
    """The commonest cause first."""
    actions = []
    for cause, members in grouped((trial for trial in trials if trial.outcome != "pass"), _cause).items():
        items = []
        for key, own in grouped(members, lambda trial: trial.eval_key).items():
            names = [name for each in own for name in _names(each)]
            items.append(Item(key, _tally([each.context for each in own]), len(own), _tally(names)))
        actions.append(Action(*CAUSES[cause], len(members), sorted(items, key=lambda item: (-item.trials, item.eval))))
    return sorted(actions, key=lambda action: (-action.trials, action.cause))


def _cause(trial: TrialRecord) -> str:
    fits = {
        "grader": trial.reason == Reason.GRADER_ERROR,
        "ungraded": trial.outcome in ("infra_error", "not_run"),
        "unverified": trial.outcome == "unverified",
        "stopped": trial.stopped_by,
        "invented": trial.invented,
        "undescribed": trial.skills_loaded == [] and trial.listed_by_name,
        "unread": trial.skills_loaded == [] and any(part.startswith("skill:") for part in trial.context_parts),
        "broken": trial.static_pass and trial.functional_pass is False,
    }
    return next((cause for cause, holds in fits.items() if holds), "failed")


def _names(trial: TrialRecord) -> list[str]:
    sought = None if trial.outcome == "unverified" else False
    checks = [check.name for check in trial.checks if check.required and check.passed is sought]
    own = {
        **{cause: [trial.reason or trial.outcome] for cause in ("grader", "ungraded")},
        "stopped": [str(trial.stopped_by)],
        "invented": trial.invented,
        "undescribed": trial.listed_by_name,
    }
    return own.get(_cause(trial), checks)


def _tally(names: Sequence[str]) -> str:
    counted = sorted(Counter(names).items(), key=lambda pair: (-pair[1], pair[0]))
    return some([f"{name} ({number})" for name, number in counted], 5)
