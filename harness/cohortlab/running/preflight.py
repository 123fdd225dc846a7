"""What is checked before any spend. `cohortlab doctor` runs the same checks."""

import contextlib
import ipaddress
import os
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import urlsplit

from cohortlab.agents import BUILT_IN
from cohortlab.environments.builder import Builder
from cohortlab.errors import CohortlabError, LabError, MissingKey
from cohortlab.gateway.ledger import Tariff
from cohortlab.gateway.providers import PROVIDERS, provider_of, upstreams
from cohortlab.gateway.proxied_api import ProxiedApi
from cohortlab.grading.checks import JudgedCheck
from cohortlab.lab.models import Experiment
from cohortlab.running import preparation
from cohortlab.running.plan import Cell, Plan
from cohortlab.running.resources import judge_of
from cohortlab.text import count, money

MIN_FREE_MB = 200


def judge_for(plan: Plan, cell: Cell) -> Experiment | None:
    """The judge, if this cell will call one."""
    asks = cell.grader.of_kind(JudgedCheck) or cell.suite.config.judge.quality
    return judge_of(cell.suite, plan.options.judge_model) if asks and not cell.rehearsal else None


def _callers(plan: Plan) -> Iterator[tuple[str, str, Experiment]]:
    """All who will call a real model: their name, their provider and their settings."""
    for cell in plan.cells:
        if not cell.rehearsal:
            if cell.provider:
                yield f"the experiment '{cell.name}'", cell.provider, cell.experiment
            if judge := judge_for(plan, cell):
                yield "the suite's [judge]", str(judge.provider), judge
            for model in cell.suite.config.app_models:
                yield "app_models", provider_of(model), Experiment(model=model, trial_budget_tokens=1)


def check_keys(plan: Plan, variables: Mapping[str, str], or_else: str = "") -> None:
    """A rehearsal is never a fallback for a missing key. `or_else` names another way to ask for one."""
    option = "-- " * ("COHORTLAB_FROM_NOX" in os.environ) + "--rehearse"
    if needed := {provider for _, provider, _ in _callers(plan)}:  # noqa: SIM102
        if missing := [PROVIDERS[name].key_variable for name in sorted(needed - upstreams(variables).keys())]:
            hint = f" To try the lab with no key and no spend, against a scripted model, add `{option}`{or_else}."
            hint *= any("rehearsal" in cell.agent.supports for cell in plan.cells)
            raise MissingKey(f"This run needs {' and '.join(missing)}.", f"Set it in the shell or in .env.{hint}")
    for suite, context in plan.contexts:
        for name in suite.contexts[context].mcp:
            if url := suite.config.mcp[name].url:
                ProxiedApi.declared(name, url, suite.config.mcp[name].headers, variables)


def unmetered(plan: Plan) -> list[Cell]:
    """The cells whose spend no budget can hold."""
    return [cell for cell in plan.cells if cell.provider and not (cell.rehearsal or PROVIDERS[cell.provider].metered)]


def check_prices(plan: Plan) -> None:
    for cell in unmetered(plan):
        for setting in ("trial_budget_usd", "trial_budget_tokens", "price"):
            if getattr(cell.experiment, setting):
                raise LabError(
                    f"The experiment '{cell.name}' sets `{setting}`, but the usage of {cell.provider} cannot be read. "
                    "Remove it from suite.toml, and bound the trials with `max_turns` and --timeout."
                )
    for (who, provider, model), settings in {(who, by, each.model): each for who, by, each in _callers(plan)}.items():
        needs_a_price = PROVIDERS[provider].metered and not settings.trial_budget_tokens
        if needs_a_price and Tariff(provider, str(model), settings.price).cost_of(input_tokens=1) is None:
            cap = " or `trial_budget_tokens`" * who.startswith("the experiment")
            raise LabError(
                f"No price is known for the model '{model}', so no budget could hold it. Check its name, "
                f"or give {who} a `price`{cap} in suite.toml."
            )


def check_disk(results: Path) -> None:
    free = shutil.disk_usage(results if results.exists() else results.parent).free >> 20
    if free < MIN_FREE_MB:
        raise CohortlabError(f"Only {free} MB is free for {results}, and a run needs {MIN_FREE_MB}. Make room.")


def check_locks(builder: Builder, plan: Plan) -> None:
    for cell in plan.cells if not plan.cohort.floats else ():
        agent, packages = cell.experiment.agent, cell.agent.packages
        locked_for = (*BUILT_IN, *(each.agent for each in cell.suite.experiments.values()))
        if packages and agent not in locked_for and not builder.agent_lock(packages).folder.is_dir():
            raise LabError(
                f"Cohort {plan.cohort.name} has no lock for the agent {agent}. Name it in an experiment of "
                f"{cell.suite.file}, and run `cohortlab lock {plan.cohort.name}`."
            )
    builder.check(preparation.locks_of(builder, plan))


def announcement(plan: Plan) -> str:
    trials: Counter[str] = Counter()
    for cell in plan.cells:
        model = "the scripted model" if plan.options.rehearse and cell.provider else cell.experiment.model
        trials[f"{cell.suite.name}: {cell.experiment.agent}" + (f" with {model}" if model else "")] += cell.reps
    live = not all(cell.rehearsal for cell in plan.cells)
    kind = f"Live run, with a budget of {money(plan.budget)}" if live else "Rehearsal, with no spend"
    size = "up to " * plan.options.until_decided + count(plan.trial_count, "trial")
    lines = [f"{kind}: {size} on cohort {plan.cohort.name}"]
    lines += [f"  {what}, {count(number, 'trial')}" for what, number in trials.items()]
    lines += dict.fromkeys(
        f"  Outside the budget: {cell.name}, since the cost of {cell.provider} cannot be read. Each trial ends after "
        f"{cell.limits.timeout:g} s or {count(cell.experiment.max_turns, 'turn')}; set a spend limit in that account."
        for cell in unmetered(plan)
    )
    lines += [f"  Skipped: {why}" for why in plan.skipped]
    if unverified := {cell.eval.key for cell in plan.cells if cell.grader.needs_judge and not judge_for(plan, cell)}:
        fix = "a rehearsal has none" if not live else "name one with --judge-model"
        lines.append(f"  Unverified, for want of a judge ({fix}): {', '.join(sorted(unverified))}")
    return "\n".join(lines)


def require_private(address: str) -> None:
    """Whoever can reach a Dask port can run code there, so in the clear it must be on loopback."""
    parts = urlsplit(address if "://" in address else f"tcp://{address}")
    with contextlib.suppress(ValueError):
        host = str(parts.hostname)
        if parts.scheme == "tls" or host == "localhost" or ipaddress.ip_address(host).is_loopback:
            return
    raise LabError(f"{address} is beyond loopback, so it needs TLS. Use tls:// addresses; docs/cluster.md shows how.")
