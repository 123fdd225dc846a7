"""The gateway's side of faults and budgets."""

import http.client
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import anthropic
import openai
import pytest

from cohortlab.gateway import faults, forwarding
from cohortlab.gateway.faults import backoff
from cohortlab.gateway.ledger import total
from cohortlab.gateway.wires.base import event
from gateways import gateway
from labs import until
from provider import Reply, error, says

NOW = {"retry-after": "0"}
THIRTY_CENTS = {"price": {"input": 0, "output": 300}}  # for the 1,000 tokens that a test's request allows


def paced(first, then):
    """The second part comes once the gateway has had time to pass the first on."""
    yield from first
    time.sleep(0.5)
    yield from then


def test_transient_errors_are_retried_inside_the_request_and_cost_nothing(provider):
    provider.first(error(429, headers=NOW), error(529, headers=NOW), error(500, headers=NOW))
    with gateway(provider) as served:
        assert served.post()[0] == 200
    usage = total(served.grant.ledger.calls)
    assert (len(provider.requests), served.grant.monitor.fault, usage.turns, usage.cost_usd) == (4, None, 1, 0.0045)


def test_retry_after_is_honoured_in_both_its_forms():
    assert backoff(1, {"retry-after": "17"}) == 17
    assert backoff(1, {"retry-after": "Wed, 01 Jan 2020 00:00:00 GMT"}) == 0
    assert 8 <= backoff(4, {"retry-after": "soon"}) <= 10


def test_the_agents_clock_stands_still_during_backoff(provider):
    provider.first(error(429, headers={"retry-after": "100"}))
    with ThreadPoolExecutor() as pool, gateway(provider) as served:
        pool.submit(served.post)
        until(lambda: served.grant.monitor.fault)
        until(lambda: served.grant.monitor.clock.elapsed == served.grant.monitor.clock.elapsed)
        before = served.grant.monitor.clock.elapsed
        time.sleep(0.1)
        assert served.grant.monitor.clock.elapsed == before


@pytest.mark.parametrize(
    ("reply", "reason", "requests"),
    [
        (error(401), "bad_key", 1),
        (error(402), "no_credit", 1),
        (error(400, "Your credit balance is too low to access the API."), "no_credit", 1),
        (error(429, code="insufficient_quota"), "no_credit", 1),
        (error(404, "model: retired", type="not_found_error"), "unknown_model", 1),
        (error(400, "Unknown field: Your credit balance is too low"), "provider_rejected", 1),
        (error(429, headers={"retry-after": "86400"}), "rate_limited", 1),
        (error(503, headers=NOW), "provider_down", 7),
        (Reply(b"<html>A proxy's page</html>", headers=NOW), "stream_cut", 7),
    ],
)
def test_each_error_has_a_typed_cause(provider, reply, reason, requests):
    provider.respond = lambda request: reply
    with gateway(provider) as served:
        served.post()
    assert (served.grant.monitor.fault.reason, len(provider.requests)) == (reason, requests)


@pytest.mark.parametrize("ending", ["dropped", "clean", "error event"])
def test_a_cut_stream_reaches_the_agent_as_broken_and_is_charged_an_estimate(provider, ending):
    last = [event({"type": "error", "error": {"type": "overloaded_error"}})] * (ending == "error event")
    provider.first(lambda request: Reply(paced(says(request).chunks[:3], last), stream=True, cut=ending == "dropped"))
    with gateway(provider) as served:
        with pytest.raises(http.client.IncompleteRead):
            served.post(stream=True)
        assert served.grant.monitor.fault.reason == "stream_cut"
        assert served.post(stream=True)[0] == 200
    usage = total(served.grant.ledger.calls)
    assert (served.grant.monitor.fault, usage.turns, usage.cost_estimated, usage.input_tokens) == (None, 1, True, 2000)


def turned_away(code):
    """The Responses API opens a stream before it decides whether to answer."""
    opening = event({"type": "response.created", "response": {"instructions": "Be brief. " * 1000}})
    failed = event({"type": "response.failed", "response": {"error": {"code": code}, "usage": None}})
    return Reply(paced([opening[:50], opening[50:]], [failed]), headers=NOW, stream=True)


def test_a_rate_limit_inside_a_stream_is_waited_out_by_the_gateway_and_costs_nothing(provider, monkeypatch):
    monkeypatch.setattr(forwarding, "PREAMBLE_WAIT_S", 60)
    provider.first(turned_away("rate_limit_exceeded"))
    with gateway(provider, price={"input": 2, "output": 10}) as served:
        status, body = served.post("/v1/responses", stream=True)
    assert (status, body.count(b"event: response.created"), b"failed" in body) == (200, 1, False)
    assert [call.fault for call in served.grant.ledger.calls] == ["rate_limited", None]
    usage = total(served.grant.ledger.calls)
    assert (usage.turns, usage.input_tokens, usage.cost_usd, usage.cost_estimated) == (1, 1000, 0.003, False)


def test_a_preamble_is_not_kept_from_the_agent_while_the_model_thinks(provider, monkeypatch):
    monkeypatch.setattr(forwarding, "PREAMBLE_WAIT_S", 0.05)
    seen = []

    def thinking(request):
        preamble, *rest = says(request).chunks
        yield preamble
        until(lambda: seen, 30)
        yield from rest

    provider.first(lambda request: Reply(thinking(request), stream=True))
    with gateway(provider) as served:
        client = openai.OpenAI(base_url=f"{served.url}/v1", api_key=served.grant.token, max_retries=0)
        seen.extend(each.type for each in client.responses.create(model="gpt-4o", input="Hello", stream=True))
    assert (seen[0], seen[-1], len(provider.requests)) == ("response.created", "response.completed", 1)


def test_an_overflow_inside_a_stream_reaches_the_agent_and_costs_nothing(provider):
    provider.first(turned_away("context_length_exceeded"))
    with gateway(provider, price={"input": 2, "output": 10}) as served:
        body = served.post("/v1/responses", stream=True)[1]
    assert b"response.created" in body and b"context_length_exceeded" in body
    assert (served.grant.monitor.fault, served.grant.run_budget.spent) == (None, 0)


def test_an_error_with_the_status_200_costs_nothing(provider):
    provider.first(error(200, "The upstream is down", headers=NOW))
    with gateway(provider) as served:
        served.post()
    assert total(served.grant.ledger.calls).cost_usd == 0.0045


@pytest.mark.parametrize(
    "reply",
    [
        error(400, "prompt is too long: 9 tokens > 8"),
        error(400, "This endpoint's maximum context length is 8 tokens.", code=400),
        error(400, code="context_length_exceeded"),
        error(400, "The model returned the following errors: prompt is too long: 9 tokens > 8"),
        error(400, "Unable to submit request because the input token count is 9 but model only supports up to 8."),
        error(400, "capability_rejected: prompt_too_long"),
        error(413),
    ],
)
def test_outgrowing_the_models_window_is_the_agents_doing_and_no_fault(provider, reply):
    provider.first(says, reply)
    with gateway(provider) as served:
        assert [served.post()[0] for _ in range(2)] == [200, reply.status]
    assert (served.grant.monitor.fault, total(served.grant.ledger.calls).turns) == (None, 1)


def test_a_404_after_the_model_has_answered_halts_nothing(provider):
    provider.first(says, error(404, "No item with that id"))
    with gateway(provider) as served:
        assert [served.post()[0] for _ in range(3)] == [200, 404, 200]
    assert served.grant.monitor.fault is None


def test_an_error_event_is_a_fault_even_if_the_agent_hangs_up_on_it(provider):
    hung_up = threading.Event()

    def events(request):
        yield says(request).chunks[0]
        until(lambda: begun)
        yield event({"type": "error", "error": {"type": "overloaded_error"}})
        hung_up.wait(60)

    begun = []
    provider.first(lambda request: Reply(events(request), stream=True))
    with gateway(provider) as served:
        client = anthropic.Anthropic(base_url=served.url, api_key=served.grant.token, max_retries=0)
        with pytest.raises(anthropic.APIError):
            begun.extend(client.messages.create(model="claude-sonnet-5", max_tokens=9, messages=[], stream=True))
        assert served.grant.monitor.fault.reason == "stream_cut"
    hung_up.set()


def test_an_agent_that_gives_up_on_a_silent_provider_is_no_score(provider, monkeypatch):
    monkeypatch.setattr(faults, "GAVE_UP_S", 0)
    released = threading.Event()
    provider.first(lambda request: released.wait(60) and says(request))
    with gateway(provider) as served:
        connection = http.client.HTTPConnection(served.url.removeprefix("http://"))
        connection.request("POST", "/v1/messages", '{"model": "m"}', {"x-api-key": served.grant.token})
        until(lambda: provider.requests)
        connection.close()
        assert until(lambda: served.grant.monitor.fault).reason == "provider_down"
    released.set()


def test_a_request_that_was_already_under_way_does_not_clear_anothers_fault(provider):
    released = threading.Event()
    provider.first(lambda request: released.wait(60) and says(request), error(400))
    with gateway(provider) as served, ThreadPoolExecutor() as pool:
        earlier = pool.submit(served.post)
        until(lambda: provider.requests)
        assert served.post()[0] == 400
        released.set()
        assert (earlier.result()[0], served.grant.monitor.fault.reason) == (200, "provider_rejected")


def test_parallel_requests_each_have_their_own_tries(provider):
    together = threading.Barrier(8, timeout=60)
    provider.first(*[lambda request: (together.wait(), error(429, headers=NOW))[1]] * 8)
    with gateway(provider) as served, ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda _: served.post()[0], range(8))) == [200] * 8
    assert served.grant.monitor.fault is None


def test_a_one_dollar_cap_lets_four_of_ten_concurrent_thirty_cent_requests_through(provider):
    three_at_once = threading.Barrier(3, timeout=60)
    provider.respond = lambda request: says(request, output_tokens=1000)
    provider.first(*[lambda request: (three_at_once.wait(), says(request, output_tokens=1000))[1]] * 3)
    with gateway(provider, cap=1, **THIRTY_CENTS) as served, ThreadPoolExecutor(10) as pool:
        statuses = sorted(pool.map(lambda _: served.post()[0], range(10)))
    assert (statuses, len(provider.requests)) == ([200] * 4 + [402] * 6, 4)
    assert (served.grant.monitor.fault.reason, served.grant.monitor.stopped_by) == ("run_budget", None)


@pytest.mark.parametrize("cap", [{"trial_budget_usd": 0.05, **THIRTY_CENTS}, {"trial_budget_tokens": 2000}])
def test_a_trials_own_cap_stops_it_without_a_fault(provider, cap):
    with gateway(provider, **cap) as served:
        assert [served.post()[0] for _ in range(3)] == [200, 200, 402]
    assert (served.grant.monitor.fault, served.grant.monitor.stopped_by) == (None, "budget")


def test_an_oversized_or_malformed_request_is_refused_and_is_no_fault(provider):
    with gateway(provider) as served:
        assert served.post(body=b'{"a": "' + b"x" * (32 * 2**20 - 8) + b'"}')[0] == 413
        assert [served.post(body=body)[0] for body in (b"[1]", b"\xff", b'{"max_tokens": "many"}')] == [400] * 3
    assert (provider.requests, served.grant.monitor.fault) == ([], None)
