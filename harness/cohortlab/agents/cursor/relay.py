"""One trial's way to Cursor, whose servers run the agent's loop and ask the container to run its tools.

The server's half of a run is one long stream, and the client's half is a series of appends to it.
"""

import asyncio
import contextlib
import itertools
import json
import math
import time
from collections.abc import Mapping

import aiohttp
from aiohttp import web

from cohortlab.agents.cursor import wire
from cohortlab.errors import InfraError, Reason
from cohortlab.gateway import faults
from cohortlab.gateway.egress import EgressLog
from cohortlab.gateway.forwarding import BROKEN, MAX_REQUEST_BYTES, WITHHELD
from cohortlab.gateway.grant import TokenGrant
from cohortlab.gateway.meter import parse_object
from cohortlab.gateway.redaction import Secrets
from cohortlab.gateway.wires.base import Json
from cohortlab.policy import POLICY
from cohortlab.results.trial_folder import Call

EXCHANGE = "/auth/exchange_user_api_key"
MODELS = "/v1/models"
RUN = "/agent.v1.AgentService/RunSSE"
APPEND = "/aiserver.v1.BidiService/BidiAppend"
TEAM_RULES = (  # read-only; the SDK runs no command without them
    "/aiserver.v1.DashboardService/GetTeamAdminSettingsOrEmptyIfNotInTeam",
    "/aiserver.v1.DashboardService/GetTeamReposOrEmptyIfNotInTeam",
)
MODELS_URL = "https://api.cursor.com"  # unless CURSOR_BACKEND_URL is set, which moves this too
EXCLUDED_TOOLS = "x-cursor-agent-exclude-tools"
WEB_TOOLS = ("web_search_tool_call", "web_fetch_tool_call", "fetch_tool_call")
# Without the first two, nothing comes compressed, which would hide a credential.
REPLACED = WITHHELD | {"connect-accept-encoding", "connect-content-encoding", "content-type"}
UNARY_TYPE, STREAM_TYPE = "application/proto", "application/connect+proto"
TOKEN_LIFE_S = 600
GAVE_UP_S = 15  # an agent that hangs up after this much silence was failed by the provider


class CursorRelay:
    def __init__(self, session: aiohttp.ClientSession, grant: TokenGrant, log: EgressLog) -> None:
        self.session, self.grant, self.monitor, self.log = session, grant, grant.monitor, log
        self.account, self.model = grant.accounts["cursor"], str(grant.experiment.model)
        self._models = {self.model}  # with its id if it is an alias, and those that Cursor picks for subagents
        self._credentials = [self.account.key]  # and each access token, the newest last
        self._renew_at = 0.0
        self._exchanging = asyncio.Lock()
        self._model_calls: set[bytes] = set()
        self._runs = 0
        self._faulted_at = math.inf
        self._over: set[str] = set()  # the request ids of runs

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        routes = {
            ("POST", EXCHANGE): self._exchange,
            ("GET", MODELS): self._list_models,
            ("POST", RUN): self._run,
            ("POST", APPEND): self._append,
            **{("POST", path): self._team_rules for path in TEAM_RULES},
        }
        if not (route := routes.get((request.method, request.path))):
            return _refusal(404, "unimplemented", "The trial's token is not good for this endpoint.")
        if self.monitor.ended.is_set():
            return _refusal(400, "failed_precondition", "The trial has ended.")
        try:
            return await route(request, await request.clone(client_max_size=MAX_REQUEST_BYTES).read())
        except InfraError as fault:
            self._note(fault)
            return web.json_response(_error(fault), status=503 if POLICY[fault.reason].transient else 400)
        except web.HTTPRequestEntityTooLarge, web.RequestPayloadError, ConnectionError, ValueError:
            return _refusal(400, "invalid_argument", "The body is not a request of this API.")

    async def _exchange(self, request: web.BaseRequest, body: bytes) -> web.Response:
        await self._access_token()
        return web.json_response({"accessToken": self.grant.token})

    async def _list_models(self, request: web.BaseRequest, body: bytes) -> web.Response:
        usual = self.account.base_url == self.account.provider.default_url
        listing = await self._with_key("GET", MODELS_URL + MODELS if usual else self.account.url(MODELS))
        try:
            names = {str(item["id"]): item.get("aliases") or () for item in listing["items"]}
        except AttributeError, LookupError, TypeError:
            raise InfraError(Reason.PROVIDER_REJECTED, "Cursor's list of models could not be read") from None
        if not (own := [name for name, aliases in names.items() if self.model in (name, *aliases)]):
            raise InfraError(Reason.UNKNOWN_MODEL, f"Cursor has no model {self.model}, only {', '.join(names)[:300]}")
        self._models.add(own[0])
        return web.json_response({"items": [{"id": own[0], "displayName": own[0], "aliases": [self.model]}]})

    async def _team_rules(self, request: web.BaseRequest, body: bytes) -> web.Response:
        headers = await self._headers(request, UNARY_TYPE)
        rules = await self._insist("POST", self.account.url(request.path), headers, body)
        return web.Response(body=self._masked(rules), content_type=UNARY_TYPE)

    async def _append(self, request: web.BaseRequest, body: bytes) -> web.Response:
        in_hex = [bytes.fromhex(text.decode()) for text in wire.find(body, wire.APPENDED_HEX)]
        for message in (*in_hex, *wire.find(body, wire.APPENDED)):
            for run in wire.find(message, wire.RUN):
                asked = {name.decode() for name in wire.find(run, *wire.MODELS) if name} or {"no model"}
                if others := asked - self._models:
                    why = f"the agent asked for {min(others)[:100]}, not {self.model}"
                    self.monitor.refusal = InfraError(Reason.MODEL_REFUSED, why)
                    return _refusal(403, "permission_denied", f"The trial's token is good for {self.model} alone.")
        headers = await self._headers(request, UNARY_TYPE)
        try:
            await self._ask("POST", self.account.url(APPEND), headers, body)
        except InfraError:
            if request.headers.get("x-request-id") not in self._over:  # a late heartbeat finds its run gone
                raise
        return web.Response(content_type=UNARY_TYPE)

    async def _run(self, request: web.BaseRequest, body: bytes) -> web.StreamResponse:
        grant, run = self.grant, request.headers.get("x-request-id", "")
        self._runs += 1
        if self.monitor.fault:  # the SDK has been waiting to resume
            self.monitor.clock.excuse(self._faulted_at)
        if grant.run_budget.exhausted:
            raise grant.run_budget.fault
        if self._runs > grant.experiment.max_turns:
            self.monitor.stop("turns")
            return _refusal(400, "failed_precondition", "The trial has ended.")
        headers = await self._headers(request, STREAM_TYPE)
        response, ending = web.StreamResponse(headers={"content-type": STREAM_TYPE}), {}
        await response.prepare(request)
        self._over.discard(run)
        self.monitor.heard(id(response))
        try:
            await self._stream(run, headers, body, response)
        except InfraError as fault:
            self._note(fault)
            ending = {"error": _error(fault)}
        except asyncio.CancelledError:
            silence = time.monotonic() - self.monitor.silent_since.get(id(response), time.monotonic())
            if silence > GAVE_UP_S and run not in self._over and not self.monitor.ended.is_set():
                self._note(InfraError(Reason.PROVIDER_DOWN, f"the provider was silent for {silence:.0f} s"))
            raise
        finally:
            self._over.add(run)
            self.monitor.silent_since.pop(id(response), None)
        await _send(response, wire.LAST, json.dumps(ending).encode())
        return response

    async def _stream(self, run: str, headers: Mapping[str, str], body: bytes, response: web.StreamResponse) -> None:
        grant, answered, tools = self.grant, False, set[bytes]()
        fault = InfraError(Reason.STREAM_CUT, "the provider's answer ended before the turn did")
        try:
            async with self._request("POST", self.account.url(RUN), headers, body) as answer:
                if answer.status != 200:
                    raise self._classify(answer.status, await answer.read())
                async for flags, message in wire.frames(answer.content):
                    if flags == wire.LAST:
                        fault = self._classify(200, message) if parse_object(message).get("error") else fault
                        break
                    self._watch(message)
                    if self.monitor.ended.is_set():
                        return
                    if not answered and (answered := bool(wire.find(message, *wire.OUTPUT))):
                        grant.record(Call.unmetered(self.model))
                    if wire.find(message, wire.TURN_ENDED):
                        self._over.add(run)
                    tools.update(wire.find(message, wire.TOOL_STARTED))
                    tools.difference_update(wire.find(message, wire.TOOL_COMPLETED))
                    self.monitor.heard(id(response))
                    if tools:  # the provider is waiting for the container
                        del self.monitor.silent_since[id(response)]
                    await _send(response, wire.MESSAGE, self._masked(message))
        except (*BROKEN, EOFError) as error:
            fault = _broken(Reason.STREAM_CUT if answered else Reason.PROVIDER_DOWN, error)
        if run not in self._over:
            raise fault

    def _watch(self, message: bytes) -> None:
        """Hold the run to the experiment's limits, before the container sees this message."""
        experiment = self.grant.experiment
        self._models.update(name.decode() for name in wire.find(message, wire.SUBAGENT_MODEL))
        self._model_calls.update(wire.find(message, wire.MODEL_CALL))
        if len(self._model_calls) > experiment.max_turns:
            self.monitor.stop("turns")
        if wire.find(message, *wire.WEB_USE):
            self.log.add("the provider's web tools", experiment.web_tools)
            if not experiment.web_tools:
                self.monitor.fail(InfraError(Reason.MODEL_REFUSED, "Cursor gave the model web tools, which are off"))

    def _note(self, fault: InfraError) -> None:
        """The SDK resumes a run after a passing fault, which stands until the model is heard again."""
        self.grant.record(Call.unmetered(self.model, fault.reason.value))
        self.monitor.failures += 1
        if not POLICY[fault.reason].transient or self.monitor.failures >= faults.MAX_TRIES:
            self.monitor.fail(fault)
        elif not self.monitor.ended.is_set():
            self.monitor.fault, self._faulted_at = fault, time.monotonic()

    async def _access_token(self) -> str:
        async with self._exchanging:
            if time.monotonic() >= self._renew_at:
                token = (await self._with_key("POST", self.account.url(EXCHANGE), b"{}")).get("accessToken")
                if not (token and isinstance(token, str)):
                    raise InfraError(Reason.BAD_KEY, "Cursor gave no access token for the key")
                self._credentials.append(token)
                self._renew_at = time.monotonic() + TOKEN_LIFE_S
        return self._credentials[-1]

    async def _headers(self, request: web.BaseRequest, content_type: str) -> dict[str, str]:
        headers = {name.lower(): value for name, value in request.headers.items() if name.lower() not in REPLACED}
        if not self.grant.experiment.web_tools:  # here, since the SDK's own option does not reach subagents
            headers[EXCLUDED_TOOLS] = ",".join(filter(None, (headers.get(EXCLUDED_TOOLS), *WEB_TOOLS)))
        return headers | {"content-type": content_type, "authorization": f"Bearer {await self._access_token()}"}

    async def _with_key(self, method: str, url: str, body: bytes | None = None) -> Json:
        headers = {**self.account.credentials, "content-type": "application/json"}
        return parse_object(await self._insist(method, url, headers, body))

    async def _insist(self, method: str, url: str, headers: Mapping[str, str], body: bytes | None) -> bytes:
        """For calls that the SDK does not repeat. It would go on without them, so a fault here ends the trial."""
        tries = itertools.count(1)
        while True:
            try:
                return await self._ask(method, url, headers, body)
            except InfraError as fault:
                if not POLICY[fault.reason].transient or (tried := next(tries)) >= faults.MAX_TRIES:
                    self.monitor.fail(fault)
                    raise
            with self.monitor.clock.paused():
                await asyncio.sleep(faults.backoff(tried, {}))

    async def _ask(self, method: str, url: str, headers: Mapping[str, str], body: bytes | None) -> bytes:
        try:
            async with self._request(method, url, headers, body) as answer:
                if answer.status != 200:
                    raise self._classify(answer.status, await answer.read())
                return await answer.read()
        except BROKEN as error:
            raise _broken(Reason.PROVIDER_DOWN, error) from None

    def _request(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes | None
    ) -> contextlib.AbstractAsyncContextManager[aiohttp.ClientResponse]:
        proxy = self.account.proxy
        return self.session.request(method, url, data=body, headers=headers, proxy=proxy, allow_redirects=False)

    def _classify(self, status: int, body: bytes) -> InfraError:
        return wire.classify(status, parse_object(Secrets(self._credentials).redact(body, all_lengths=True)))

    def _masked(self, message: bytes) -> bytes:
        """Byte for byte, since protobuf gives the length of each string."""
        for credential in map(str.encode, self._credentials):
            message = message.replace(credential, b"*" * len(credential))
        return message


async def _send(response: web.StreamResponse, flags: int, payload: bytes) -> None:
    try:
        await response.write(wire.frame(flags, payload))
    except ConnectionError:
        raise asyncio.CancelledError from None  # the agent hung up


def _broken(reason: Reason, error: Exception) -> InfraError:
    return InfraError(reason, f"the connection to the provider failed: {type(error).__name__}")


def _error(fault: InfraError) -> Json:
    """In place of Cursor's own error, whose encoded details could hold a credential."""
    code = "unavailable" if POLICY[fault.reason].transient else "failed_precondition"
    return {"code": code, "message": fault.reason.value}


def _refusal(status: int, code: str, message: str) -> web.Response:
    return web.json_response({"code": code, "message": message}, status=status)
