"""Which experiments a command's selectors mean."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence

from cohortlab.agents import BUILT_IN, load_agent
from cohortlab.agents.command import Command
from cohortlab.errors import LabError, require_known
from cohortlab.files import digest
from cohortlab.gateway.providers import chosen_provider, provider_of
from cohortlab.lab.models import Experiment
from cohortlab.lab.suites import Suite
from cohortlab.options import RunOptions

PROVIDER_MODEL = re.compile(r"(claude|gpt|gemini)-.*|o\d.*", re.IGNORECASE)  # always in lower case, unlike local ones
AGENT_OF = {"anthropic": "claude-code", "google": "gemini", "openai": "api"}  # for a model that is named alone
NOT_IN_A_NAME = re.compile(r"[^\w.@+-]")


def choose_experiments(
    suite: Suite, usual: Sequence[str], options: RunOptions, variables: Mapping[str, str]
) -> dict[str, Experiment]:
    """`usual` names those of the cohort's matrix, if it names any."""
    require_known(usual, suite.experiments, f"The cohort's matrix names no experiment of {suite.name}:")
    chosen: dict[str, Experiment] = {}
    for name, experiment in _selected(suite, usual, options, variables):
        if chosen.setdefault(name, completed := _completed(name, experiment, options, variables)) != completed:
            raise LabError(f"Two experiments of this run would be named '{name}'. Declare one in {suite.file}.")
    return chosen


def refuse_unused_options(options: RunOptions, experiments: Sequence[Experiment]) -> None:
    agents = ", ".join(dict.fromkeys(each.agent for each in experiments))
    if options.command and not any(each.command for each in experiments):
        raise LabError(
            f"--command is for the agent `command`, and {agents} would not run it. Leave out --agent or --command."
        )
    if options.model and not any(each.model for each in experiments):
        raise LabError(f"--model has no use here, since the agent `{agents}` calls no model. Leave it out.")


def _selected(
    suite: Suite, usual: Sequence[str], options: RunOptions, variables: Mapping[str, str]
) -> Iterator[tuple[str, Experiment]]:
    declared = suite.experiments
    agents = [agent.lower() if agent.lower() in BUILT_IN else agent for agent in options.agent]
    models = [model.lower() if PROVIDER_MODEL.fullmatch(model) else model for model in options.model]
    case_matters = len(set(models)) > len({model.lower() for model in models})
    for agent, model in itertools.product(agents or ["command" if options.command else ""], models or [""]):
        given = {key: value for key, value in (("agent", agent), ("model", model)) if value}
        changes = {name: _changes(each, given, case_matters) for name, each in declared.items()}
        if options.experiment:
            names = [name for name in options.experiment if name in declared]
        elif matching := [
            name
            for name in declared
            if not changes[name] and (agent or not model or _takes_a_model(declared[name].agent))
        ]:
            names = [name for name in matching if name in usual] or matching
        else:
            usual_agent = AGENT_OF[provider_of(model, variables) if model else "anthropic"]
            made_up = {"agent": usual_agent, **_for_its_agent(usual_agent, given)}
            yield _name(None, made_up, declared), Experiment.model_validate(made_up)
            continue
        yield from (_overridden(suite, name, changes[name], options.command) for name in names)


def _changes(experiment: Experiment, given: dict[str, str], case_matters: bool) -> dict[str, str]:
    def is_new(key: str, value: str) -> bool:
        current = getattr(experiment, key) or load_agent(experiment.agent).default_model or ""
        return current != value if case_matters else current.lower() != value.lower()

    return {key: value for key, value in _for_its_agent(experiment.agent, given).items() if is_new(key, value)}


def _for_its_agent(usual_agent: str, given: dict[str, str]) -> dict[str, str]:
    """`answer` has no model, so it is one experiment beside any number of them."""
    return {key: v for key, v in given.items() if key != "model" or _takes_a_model(given.get("agent", usual_agent))}


def _takes_a_model(agent: str) -> bool:
    return not load_agent(agent).plays_answers


def _overridden(suite: Suite, name: str, changes: dict[str, str], command: str | None) -> tuple[str, Experiment]:
    """What was overridden joins the name, so that the history never shows two things under one."""
    experiment = suite.experiments[name]
    of_the_old_model = {"price": None, "provider": None, "protocol": None} if "model" in changes else {}
    if "agent" not in changes:
        _refuse_unused_keys(suite, name, experiment.model_copy(update=of_the_old_model))
    has_another_command = experiment.agent == "command" and command and experiment.command not in (None, command)
    named = {"agent": "command", **changes} if has_another_command else changes
    changed = experiment.model_copy(update={**changes, **of_the_old_model})
    return _name(name, named, suite.experiments) if named else name, changed


def _refuse_unused_keys(suite: Suite, name: str, experiment: Experiment) -> None:
    """One that takes a preset and gives it another agent leaves behind what only the preset's agent uses."""
    agent, own = load_agent(experiment.agent), suite.config.experiments[name].model_fields_set
    unused = {
        "command": not isinstance(agent, Command),
        "model": agent.plays_answers,
        "provider": agent.provider(experiment) not in (None, experiment.provider),
    }
    for key in unused:
        if unused[key] and getattr(experiment, key) and (key in own or "agent" not in own):
            fix = 'Remove it, or set `agent = "command"`.' if key == "command" else "Remove it."
            raise LabError(
                f"{suite.file}: experiments.{name}.{key}: the agent {experiment.agent} would ignore it. {fix}"
            )


def _name(base: str | None, parts: Mapping[str, str], declared: Mapping[str, Experiment]) -> str:
    """It names a folder too. A hash tells apart the models that would be spelt alike there, such as a/b and a:b."""
    name = NOT_IN_A_NAME.sub("-", "+".join(filter(None, [base, *parts.values()])))
    is_ambiguous = name in declared or NOT_IN_A_NAME.search(parts.get("model", ""))
    return f"{name}-{digest(parts)[:6]}" if is_ambiguous else name


def _completed(name: str, experiment: Experiment, options: RunOptions, variables: Mapping[str, str]) -> Experiment:
    agent = load_agent(experiment.agent)
    model = None if agent.plays_answers else experiment.model or agent.default_model
    command = options.command or experiment.command if isinstance(agent, Command) else None
    if experiment.agent == "command" and not command:
        raise LabError(f"The experiment '{name}' runs a command, and has none. Give one with --command.")
    if model is None and agent.provider(experiment):
        raise LabError(f"The experiment '{name}' has no model. Give one with --model.")
    for setting in ("effort", "tools", "protocol"):
        if getattr(experiment, setting) and setting not in agent.supports and agent.provider(experiment):
            raise LabError(f"The experiment '{name}' sets `{setting}`, which {experiment.agent} does not have.")
    completed = experiment.model_copy(update={"model": model, "command": command})
    provider = experiment.provider or provider_of(str(model), variables)
    if experiment.protocol and provider != "openai":
        raise LabError(f"The experiment '{name}' sets `protocol`, which is for OpenAI's models alone.")
    is_unusual = "providers" in agent.supports and provider != chosen_provider(completed)
    return completed.model_copy(update={"provider": provider}) if is_unusual else completed
