"""Which experiments a command's selectors mean."""

import itertools
import re
from collections.abc import Sequence

from cohortlab.agents import BUILT_IN, load_agent
from cohortlab.errors import LabError, did_you_mean
from cohortlab.lab.models import Experiment
from cohortlab.lab.suites import Suite
from cohortlab.running.selection import Selection

PROVIDER_MODEL = re.compile(r"(claude|gpt|gemini)-.*|o\d.*", re.IGNORECASE)  # always in lower case, unlike local ones


def choose_experiments(suite: Suite, usual: Sequence[str], selection: Selection) -> dict[str, Experiment]:
    """`usual` names those of the cohort's matrix, if it names any."""
    declared = suite.experiments
    for name in usual:
        if name not in declared:
            raise LabError(
                f"The cohort's matrix names no experiment of {suite.name}: '{name}'. {did_you_mean(name, declared)}"
            )
    agents = [agent.lower() if agent.lower() in BUILT_IN else agent for agent in selection.agents]
    models = [model.lower() if PROVIDER_MODEL.fullmatch(model) else model for model in selection.models]
    chosen: dict[str, Experiment] = {}
    for agent, model in itertools.product(agents or ["command" if selection.command else ""], models or [""]):
        given = {key: value for key, value in (("agent", agent), ("model", model)) if value}
        if selection.experiments:
            for name in filter(declared.__contains__, selection.experiments):
                chosen.update([_overridden(name, declared[name], given)])
            continue
        matching = {name: each for name, each in declared.items() if not _changes(each, given)}
        found = {name: each for name, each in matching.items() if name in usual} or matching
        made_up = Experiment.model_validate(
            {"agent": "api" if model and not model.startswith("claude") else "claude-code", **given}
        )
        chosen |= found or {_name(made_up.agent, made_up.model): made_up}
    return {name: _completed(name, each, selection) for name, each in chosen.items()}


def _changes(experiment: Experiment, given: dict[str, str]) -> dict[str, str]:
    current = {"agent": experiment.agent, "model": experiment.model or load_agent(experiment.agent).default_model or ""}
    return {key: value for key, value in given.items() if current[key].lower() != value.lower()}


def _overridden(name: str, experiment: Experiment, given: dict[str, str]) -> tuple[str, Experiment]:
    """What was overridden joins the name, so that the history never shows two things under one."""
    changes = _changes(experiment, given)
    of_the_old_model = {"price": None, "provider": None} if "model" in changes else {}
    return _name(name, *changes.values()), experiment.model_copy(update={**changes, **of_the_old_model})


def _name(*parts: str | None) -> str:
    return re.sub(r"[^\w.@+-]", "-", "+".join(filter(None, parts)))


def _completed(name: str, experiment: Experiment, selection: Selection) -> Experiment:
    agent = load_agent(experiment.agent)
    model = None if experiment.agent == "answer" else experiment.model or agent.default_model
    command = selection.command or experiment.command if experiment.agent == "command" else None
    if experiment.agent == "command" and not command:
        raise LabError(f"The experiment '{name}' runs a command, and has none. Give one with --command.")
    if model is None and agent.provider(experiment):
        raise LabError(f"The experiment '{name}' has no model. Give one with --model.")
    for setting in ("effort", "tools"):
        if getattr(experiment, setting) and setting not in agent.supports and agent.provider(experiment):
            raise LabError(f"The experiment '{name}' sets `{setting}`, which {experiment.agent} does not have.")
    return experiment.model_copy(update={"model": model, "command": command})
