"""What a run's trials share, and what each is allowed to reach."""

import contextlib
import functools
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cohortlab.gateway.access import Access
from cohortlab.gateway.budget import Budget
from cohortlab.gateway.grant import Grant
from cohortlab.gateway.passage import Passage
from cohortlab.gateway.providers import Upstream, provider_of
from cohortlab.gateway.scripted.provider import ScriptedProvider, scripted_provider
from cohortlab.gateway.scripted.script import Script
from cohortlab.gateway.server import Gateway
from cohortlab.grading.checkers import Checkers, open_checkers
from cohortlab.grading.judging import Judge
from cohortlab.grading.submission import Examiner
from cohortlab.lab.models import Experiment
from cohortlab.lab.suites import Suite
from cohortlab.running.folder import TrialFolder
from cohortlab.running.identity import Setting
from cohortlab.sandbox.engine import Engine

UNLIMITED_TURNS = 10**6


def judge_of(suite: Suite, model: str | None) -> Experiment | None:
    """The suite's judge, or the model that the command names in its place."""
    own = suite.config.judge
    if not (name := model or own.model):
        return None
    settings = own.model_dump(include={"provider", "price"}, exclude_none=True) if name == own.model else {}
    return Experiment.model_validate({"model": name, "provider": provider_of(name), **settings})


def upstream_passages(suite: Suite, variables: Mapping[str, str]) -> list[Passage]:
    return [
        Passage.declared(name, api.url, api.headers, variables, api.port)
        for name, api in suite.config.upstreams.items()
    ]


@dataclass(frozen=True)
class Bench:
    engine: Engine
    gateway: Gateway
    checkers: Checkers
    budget: Budget = field(default_factory=lambda: Budget(None))
    providers: Mapping[str, Upstream] = field(default_factory=dict)
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    scripted: ScriptedProvider | None = None
    judge_model: str | None = None
    debug: bool = False

    def agent_access(self, setting: Setting, folder: TrialFolder) -> tuple[Grant, Access]:
        cell = setting.cell
        available = {} if setting.rehearsal else self.providers
        if self.scripted:
            available = self.scripted.upstreams(Script(cell.eval, (setting.context, *setting.rivals)))
        upstreams = {name: upstream for name, upstream in available.items() if cell.provider in (None, name)}
        grant = Grant(cell.experiment, upstreams, self.budget, on_call=functools.partial(folder.charge, "agent"))
        passages = [
            Passage.declared(server.name, server.config.url, server.config.headers, self.variables)
            for server in setting.context.servers
            if server.config.url
        ]
        return grant, self.access(cell.suite, setting.rehearsal, folder, grant, passages)

    def access(
        self,
        suite: Suite,
        rehearsal: bool,
        folder: TrialFolder,
        grant: Grant | None = None,
        passages: Sequence[Passage] = (),
    ) -> Access:
        """In a rehearsal, code under test gets the stand-in even where the suite allows real models."""
        app_grant = None
        if (models := suite.config.app_models) and not rehearsal:
            charge = functools.partial(folder.charge, "app")
            app_grant = Grant(
                Experiment(max_turns=UNLIMITED_TURNS), self.providers, self.budget, on_call=charge, models=models
            )
        return Access(self.gateway, grant, app_grant, [*passages, *upstream_passages(suite, self.variables)])

    def examiner(self, suite: Suite, image: str, rehearsal: bool, folder: TrialFolder, judge: Judge) -> Examiner:
        return Examiner(self.engine, image, self.checkers, lambda: self.access(suite, rehearsal, folder), judge)

    def judge(self, experiment: Experiment | None, folder: TrialFolder, earlier: Path | None = None) -> Judge:
        """With no experiment, it can only repeat the verdicts that are kept with the trial, or in `earlier`."""
        charge = functools.partial(folder.charge, "judge")
        grant = Grant(experiment, self.providers, self.budget, on_call=charge) if experiment else None
        return Judge(self.gateway, grant, folder.path / "judge.jsonl", (earlier or folder.path) / "judge.jsonl")


@contextlib.asynccontextmanager
async def open_bench(engine: Engine, rehearse: bool = False, **settings: Any) -> AsyncIterator[Bench]:
    async with contextlib.AsyncExitStack() as stack:
        checkers = stack.enter_context(open_checkers())
        scripted = await stack.enter_async_context(scripted_provider()) if rehearse else None
        gateway = await stack.enter_async_context(contextlib.aclosing(Gateway()))
        yield Bench(engine, gateway, checkers, scripted=scripted, **settings)
