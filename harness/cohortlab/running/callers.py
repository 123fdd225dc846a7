"""Who in a plan will call a real model, through which account, and whether a budget can hold them."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

from cohortlab.errors import LabError, MissingKey
from cohortlab.gateway.accounts import Accounts
from cohortlab.gateway.accounts.base import Account
from cohortlab.gateway.prices import Tariff
from cohortlab.gateway.providers import BEDROCK_ID, PROVIDERS, provider_of
from cohortlab.gateway.proxied_api import ProxiedApi
from cohortlab.grading.checks import JudgedCheck
from cohortlab.lab.models import Experiment
from cohortlab.running.plan import Cell, Plan
from cohortlab.running.resources import judge_of


@dataclass(frozen=True)
class Caller:
    name: str  # as a message calls it
    provider: str
    settings: Experiment
    account: Account | None
    cell: Cell | None = None  # its first, if it is an agent

    @property
    def tariff(self) -> Tariff:
        model, price = str(self.settings.model), self.settings.price
        seller = "aws" if self.provider == "anthropic" and BEDROCK_ID.fullmatch(model) else self.provider
        return self.account.tariff(model, price) if self.account else Tariff(seller, model, price)

    @property
    def protocol(self) -> str | None:
        return self.settings.protocol or (self.cell.agent.protocol if self.cell else None)

    def __str__(self) -> str:
        assert self.account
        model = self.account.model_id(str(self.settings.model))
        return f"{self.name[0].upper()}{self.name[1:]} calls {model} on {self.account}."


def judge_for(plan: Plan, cell: Cell) -> Experiment | None:
    """The judge, if this cell will call one."""
    asks = cell.grader.of_kind(JudgedCheck) or cell.suite.config.judge.quality
    return (
        judge_of(cell.suite, plan.options.judge_model, plan.accounts.variables) if asks and not cell.rehearsal else None
    )


def callers(plan: Plan, accounts: Accounts | None = None) -> list[Caller]:
    """Each once. A program is not among them, since nothing says what it will call."""
    accounts, found = accounts or plan.accounts, dict[object, Caller]()

    def add(name: str, provider: str, settings: Experiment, cell: Cell | None = None) -> None:
        account = accounts.open_to(cell.experiment.agent if cell else None).get(provider)
        found.setdefault((name, provider, repr(settings)), Caller(name, provider, settings, account, cell))

    distinct = {(cell.suite, cell.name, bool(cell.grader.of_kind(JudgedCheck))): cell for cell in reversed(plan.cells)}
    for cell in (cell for cell in reversed(distinct.values()) if not cell.rehearsal):
        if cell.provider:
            add(f"the experiment '{cell.name}'", cell.provider, cell.experiment, cell)
        if judge := judge_for(plan, cell):
            add("the suite's [judge]", str(judge.provider), judge)
        for model in cell.suite.config.app_models:
            add("app_models", provider_of(model, accounts.variables), Experiment(model=model, trial_budget_tokens=1))
    return list(found.values())


def programs(plan: Plan) -> list[str]:
    """The experiments that may call any account, or none."""
    return list(dict.fromkeys(cell.name for cell in plan.cells if not (cell.provider or cell.rehearsal)))


def accounts_in_words(plan: Plan) -> Iterator[str]:
    yield from dict.fromkeys(str(caller) for caller in callers(plan) if caller.account)
    for name in programs(plan):
        titles = [str(each) for each in plan.accounts.open_to().values() if each.provider.metered]
        yield f"The experiment '{name}' may call {'; or '.join(titles) or 'no model, as there is no account'}."


def one_for_each_model(plan: Plan) -> list[Caller]:
    """A program that is given a model is taken to call it."""
    named = (cell for cell in plan.cells if cell.experiment.model and not (cell.provider or cell.rehearsal))
    found = callers(plan)
    for cell in {cell.experiment.model: cell for cell in named}.values():
        provider = provider_of(str(cell.experiment.model), plan.accounts.variables)
        found.append(Caller(cell.name, provider, cell.experiment, plan.accounts.open_to().get(provider)))
    distinct = {(each.account, each.settings.model, each.protocol): each for each in found if each.account}
    return list(distinct.values())


def check_keys(plan: Plan, or_else: str = "", stored: Accounts | None = None) -> None:
    """A rehearsal is never a fallback for a missing key. `or_else` names another way to ask for one.

    `stored` accounts are those that another process will have in place of the plan's, so none is signed in to here.
    """
    needs = callers(plan, accounts := stored or plan.accounts)
    if lacking := [caller for caller in needs if not caller.account]:
        option = "-- " * ("COHORTLAB_FROM_NOX" in os.environ) + "--rehearse"
        hint = f" To try the lab with no key and no spend, against a scripted model, add `{option}`{or_else}."
        hint *= any("rehearsal" in cell.agent.supports for cell in plan.cells)
        missing = " and ".join(sorted({PROVIDERS[caller.provider].key_variable for caller in lacking}))
        barred = (
            f" Only the agent {account.only_for} may use {account.title}, and {caller.name} is not that."
            for caller in lacking
            if (account := accounts.found.get(caller.provider))
        )
        fix = f"Set it in the shell or in .env, or see docs/accounts.md for other accounts.{hint}"
        raise MissingKey(f"This run needs {missing}.{next(barred, '')}", fix)
    for account in {caller.account for caller in needs if caller.account}:
        account.check()
        if not stored:
            account.sign_in()
    if programs(plan):  # a cloud's is checked once it is called
        for account in (each for each in accounts.open_to().values() if each.kind == each.provider.name):
            account.check()
    for suite, context in plan.contexts:
        for name in suite.contexts[context].mcp:
            if url := suite.config.mcp[name].url:
                ProxiedApi.declared(name, url, suite.config.mcp[name].headers, accounts.variables)


def account_of(plan: Plan, cell: Cell) -> Account | None:
    return None if cell.rehearsal else plan.accounts.open_to(cell.experiment.agent).get(str(cell.provider))


def routes(plan: Plan) -> dict[tuple[str, str], str]:
    """By suite and experiment, where this machine has the account."""
    accounts = {(cell.suite.name, cell.name): account_of(plan, cell) for cell in plan.cells}
    return {key: account.route for key, account in accounts.items() if account}


def unmetered(plan: Plan) -> list[Cell]:
    """The cells whose spend no budget in dollars can hold."""
    live = (cell for cell in plan.cells if cell.provider and not cell.rehearsal)
    return [
        cell
        for cell in live
        if not PROVIDERS[str(cell.provider)].metered or ((account := account_of(plan, cell)) and account.token_cap)
    ]


def check_prices(plan: Plan, stored: Accounts | None = None) -> None:
    for caller in callers(plan, stored):
        settings, account, metered = caller.settings, caller.account, PROVIDERS[caller.provider].metered
        if not metered:
            for setting in ("trial_budget_usd", "trial_budget_tokens", "price"):
                if getattr(settings, setting):
                    raise LabError(
                        f"T{caller.name[1:]} sets `{setting}`, but the usage of {caller.provider} cannot be read. "
                        "Remove it from suite.toml, and bound the trials with `max_turns` and --timeout."
                    )
        elif account and account.token_cap:
            if settings.trial_budget_usd and not settings.trial_budget_tokens:
                raise LabError(
                    f"T{caller.name[1:]} sets `trial_budget_usd`, but {account.title} has no price. "
                    "Give it `trial_budget_tokens` in suite.toml."
                )
        elif plan.options.scheduler and not account:
            continue  # the workers know which account it is
        elif not settings.trial_budget_tokens and caller.tariff.cost_of(input_tokens=1) is None:
            cap = " or `trial_budget_tokens`" * bool(caller.cell)
            raise LabError(
                f"No price is known for the model '{settings.model}', so no budget could hold it. Check its name, "
                f"or give {caller.name} a `price`{cap} in suite.toml."
            )
