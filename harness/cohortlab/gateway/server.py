"""The HTTP server that a trial sees. It listens nowhere: each trial's connections are handed to it, with its grant."""

import contextlib
from collections.abc import Mapping
from functools import cached_property

import aiohttp
from aiohttp import web

from cohortlab.errors import InfraError, LabError, Reason, disk_fault
from cohortlab.gateway.egress import EgressLog
from cohortlab.gateway.forwarding import MAX_REQUEST_BYTES, Forwarder, as_model_request, refusal
from cohortlab.gateway.grant import TokenGrant
from cohortlab.gateway.ledger import Exhausted
from cohortlab.gateway.outbound import Trust
from cohortlab.gateway.providers import PROVIDERS
from cohortlab.gateway.serving import serving
from cohortlab.gateway.stand_in import StandIn
from cohortlab.gateway.wires import wire_for
from cohortlab.gateway.wires.base import ModelRequest
from cohortlab.sandbox.container import Acceptor

MAX_SILENCE_S = 300
ELSEWHERE = (404, "The trial's token is not good for this endpoint.")


class Gateway:
    def __init__(self, variables: Mapping[str, str]) -> None:
        self.trust = Trust(variables)

    @cached_property
    def session(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=self.trust.context),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(sock_connect=30, sock_read=MAX_SILENCE_S),
        )

    async def aclose(self) -> None:
        if "session" in vars(self):
            await self.session.close()

    def serve(
        self, holders: Mapping[str, TokenGrant | StandIn], log: EgressLog | None = None
    ) -> contextlib.AbstractAsyncContextManager[Acceptor]:
        """Takes connections for the holders of these tokens. Afterwards the tokens are dead and the ledgers whole."""

        async def handle(request: web.BaseRequest) -> web.StreamResponse:
            offered = (request.headers.get(each.key_header, "").removeprefix("Bearer ") for each in PROVIDERS.values())
            if not (holder := next((holders[token] for token in offered if token in holders), None)):
                return refusal(401, "This is not the trial's token.")
            try:
                return await self._handle(holder, request, log or EgressLog())
            except Exception as error:  # the agent would see a 500, and its failure would be counted
                fault = disk_fault(error)
                if isinstance(holder, TokenGrant):
                    holder.monitor.fail(
                        fault or InfraError(Reason.HARNESS_BUG, f"the gateway raised {type(error).__name__}")
                    )
                if fault:
                    return refusal(507, str(fault))
                raise

        return serving(handle)

    async def _handle(
        self, holder: TokenGrant | StandIn, request: web.BaseRequest, log: EgressLog
    ) -> web.StreamResponse:
        if isinstance(holder, TokenGrant) and holder.relay:
            return await holder.relay(request)
        if request.method != "POST" or not (wire := wire_for(request.path)):
            if isinstance(holder, StandIn):
                provider = "anthropic" if "anthropic-version" in request.headers else "openai"
                return await holder.elsewhere(provider, request.method, request.path)
            return refusal(*ELSEWHERE)
        try:
            body = await request.clone(client_max_size=MAX_REQUEST_BYTES).read()
        except web.HTTPRequestEntityTooLarge:
            return refusal(413, f"A request may be {MAX_REQUEST_BYTES >> 20} MB at most.")
        except OSError, web.RequestPayloadError, aiohttp.http.HttpProcessingError:
            return refusal(400, "The body could not be read.")
        try:
            if not (asked := as_model_request(wire, request, body)).fields:
                raise ValueError("not an object")
            if isinstance(holder, StandIn):
                return (
                    refusal(*ELSEWHERE)
                    if wire.cloud
                    else await holder.handle(wire, asked.path, asked.fields, len(body))
                )
            if refused := _admit(holder, asked, log):
                return refused
            account = holder.accounts[wire.provider]
            tariff = account.tariff(asked.model, holder.experiment.price)
            worst_case = tariff.worst_case(asked, account.dearest_default)
            if not asked.counts_tokens:
                holder.on_request(wire, asked.fields)
        except InfraError as fault:
            assert isinstance(holder, TokenGrant)
            holder.monitor.fail(fault)
            return refusal(400, str(fault))
        except AttributeError, LookupError, TypeError, ValueError, OverflowError:
            return refusal(400, "The body is not a request of this API.")
        holder.routes.add(account.route)
        forwarder = Forwarder(self.session, self.trust, holder, account, tariff, asked, request)
        return await (forwarder.count_tokens() if asked.counts_tokens else _take_turn(holder, forwarder, worst_case))


def _admit(grant: TokenGrant, asked: ModelRequest, log: EgressLog) -> web.Response | None:
    """The refusal of a request that the token does not allow."""
    experiment, wire, model, account = (
        grant.experiment,
        asked.wire,
        asked.model,
        grant.accounts.get(asked.wire.provider),
    )
    if wire.uses_the_web(asked.fields):
        log.add("the provider's web tools", experiment.web_tools)
        if not experiment.web_tools:
            grant.monitor.refusal = InfraError(Reason.MODEL_REFUSED, "the agent asked for web tools, which are off")
            return refusal(400, "Web tools are off in this trial.")
    if not grant.allows(model, account):
        allowed = " and ".join(grant.models) or experiment.model
        grant.monitor.refusal = InfraError(Reason.MODEL_REFUSED, f"the agent asked for {model[:100]}, not {allowed}")
        return refusal(403, f"The trial's token is good for {allowed} alone.")
    if not account:
        if experiment.model is None or not grant.accounts:
            raise InfraError(
                Reason.BAD_KEY, f"a model was called, but {PROVIDERS[wire.provider].key_variable} is not set"
            )
        return refusal(403, f"The trial's token is not good for {wire.provider}.")
    try:
        account.check()  # a run's preflight cannot know which accounts a program will call
    except LabError:  # its words may name a file of the host
        problem = f"{account.title} is not set up. `cohortlab doctor` says why"
        raise InfraError(Reason.BAD_KEY, f"a model was called, but {problem}") from None
    return None if account.serves(asked) else refusal(*ELSEWHERE)


async def _take_turn(grant: TokenGrant, forwarder: Forwarder, worst_case: float) -> web.StreamResponse:
    if grant.ledger.turns >= grant.experiment.max_turns:
        grant.monitor.stop("turns")
    elif grant.ledger.out_of_tokens:
        grant.monitor.stop("budget")
    if not grant.monitor.ended.is_set():
        grant.ledger.turns += 1
        counts = None
        try:
            response, counts = await forwarder.forward(worst_case)
            return response
        except Exhausted as exhausted:
            if exhausted.budget is grant.ledger.budget:
                grant.monitor.stop("budget")
            else:
                grant.monitor.fail(exhausted.budget.fault)
        finally:
            grant.ledger.turns -= bool(forwarder.enduring) if counts is None else not counts
    return refusal(402, "The trial has ended.")
