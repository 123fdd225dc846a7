"""`doctor --live`: one real request through each account, to find what only the provider can tell.

Each call returns a sentence on what worked, or raises CohortlabError with what did not.
"""

import contextlib
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from cohortlab.agents import Job
from cohortlab.environments.builder import Builder
from cohortlab.errors import CohortlabError, InfraError, Reason
from cohortlab.gateway.chats import open_chat
from cohortlab.gateway.chats.base import Opening, Refused
from cohortlab.gateway.grant import TokenGrant
from cohortlab.gateway.ledger import Budget, total
from cohortlab.gateway.server import Gateway
from cohortlab.lab.folder import LabFolder
from cohortlab.options import RunOptions
from cohortlab.results.trial_folder import TrialFolder
from cohortlab.running import preparation
from cohortlab.running.attempt import Attempt
from cohortlab.running.callers import Caller
from cohortlab.running.identity import Trial
from cohortlab.running.resources import open_resources
from cohortlab.sandbox.container import Container
from cohortlab.sandbox.engine import Engine
from cohortlab.text import count, money

ANSWER_USD = 0.05  # the most that one answer may cost, which sets its limit in tokens
MIN_TOKENS, MAX_TOKENS = 16, 2000  # of an answer; the providers take no lower limit
TRIES = 2
TOOL = {
    "description": "Reports a word.",
    "parameters": {"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]},
}
AGENTS_TASK = "Run `echo ready` in your shell, and then reply with that one word."
FIXES = {
    Reason.BAD_KEY: "Check the credentials, and that they may use this model.",
    Reason.NO_CREDIT: "Add credit to the account, or raise its spend limit.",
    Reason.UNKNOWN_MODEL: "Check the model's name, the address, and that the account has this model.",
    Reason.PROVIDER_DOWN: "Check the address and the proxy, or try again later.",
    Reason.STREAM_CUT: "Something on the way may not pass streams on whole.",
    Reason.RATE_LIMITED: "The account is at its rate limit. Try again later.",
}


async def call_directly(variables: Mapping[str, str], caller: Caller, budget: Budget) -> str:
    """With the provider's own SDK. An agent's CLI would send a hundred times as many tokens."""
    assert caller.account
    affordable = int(ANSWER_USD * 1000 / (caller.tariff.cost_of(output_tokens=1000) or ANSWER_USD / 1000))
    limit = max(MIN_TOKENS, min(MAX_TOKENS, affordable))
    opening = Opening("You check a connection.", "Call `report` with the word `ready`.", {"report": TOOL}, limit=limit)
    fields = {"provider": caller.provider, "protocol": caller.protocol, "max_turns": 1}
    fields["effort"] = None  # it is spelt as its agent spells it
    grant = TokenGrant(caller.settings.model_copy(update=fields), {caller.provider: caller.account}, budget)
    grant.monitor.max_tries = TRIES
    async with contextlib.aclosing(Gateway(variables)) as gateway, gateway.serve({grant.token: grant}) as accept:
        try:
            async with open_chat(accept, grant, opening) as chat:
                reply = await chat.ask()
        except Refused as error:
            raise _failed(error.fault_of(grant)) from None
    if not any(request.name == "report" and request.arguments for request in reply.requests):
        why = f"within {count(limit, 'token')}" if reply.is_cut_short else "when asked to"
        raise CohortlabError(f"The model answered, but called no tool {why}. An agent needs its tool calls to arrive.")
    return _checked(grant, reply.tokens)


class _Errand(Attempt):
    async def _prepare(self, container: Container, variables: Mapping[str, str]) -> Job:
        return replace(await super()._prepare(container, variables), prompt=AGENTS_TASK)


async def call_as_agent(engine: Engine, lab: LabFolder, builder: Builder, caller: Caller) -> str:
    """For an account that only its agent may use."""
    assert caller.cell
    cell = replace(caller.cell, context="cold", experiment=caller.settings.model_copy(update={"max_turns": 4}))
    (prepared,) = await preparation.make_ready(engine, builder, [cell], lab.variables)
    async with open_resources(engine, lab, RunOptions(), Budget(ANSWER_USD)) as resources:
        with tempfile.TemporaryDirectory() as scratch:
            errand = _Errand(resources, Trial(prepared, 1), TrialFolder(Path(scratch)))
            errand.monitor.max_tries = TRIES
            try:
                await errand.run()
            except InfraError as fault:
                raise _failed(fault) from None
    if not errand.transcript.commands:
        raise CohortlabError("The model answered, but the agent ran no command when asked to.")
    return _checked(errand.grant, cell.agent.own_count(errand.stdout.text))


def _failed(fault: InfraError) -> CohortlabError:
    return CohortlabError(f"{fault.reason}: {str(fault).rstrip('.')}. {FIXES.get(fault.reason, '')}".rstrip())


def _checked(grant: TokenGrant, reported: tuple[int, int] | None) -> str:
    """The ledger must have what the provider's own client read from the same answer."""
    usage = total([call for call in grant.ledger.calls if call.complete])
    counted = f"{usage.input_tokens} input and {usage.output_tokens} output tokens"
    if not reported or not all(reported):
        raise CohortlabError("The answer reported no usage, so every token count and cost would be a guess.")
    if reported != (usage.input_tokens, usage.output_tokens):
        raise CohortlabError(f"The ledger has {counted}, but the answer reported {reported[0]} and {reported[1]}.")
    cost = (
        "have no price"
        if usage.cost_usd is None
        else f"cost {'about ' * bool(usage.cost_estimated)}{money(usage.cost_usd)}"
    )
    return f"It streamed a tool call. The ledger has the {counted} that it reported, which {cost}."
