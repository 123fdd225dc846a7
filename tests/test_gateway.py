import json
import threading

import anthropic
import openai
import pytest

from cohortlab.gateway.ledger import total
from cohortlab.gateway.wires.base import event
from gateways import HELLO, MODEL, gateway
from provider import KEY, Reply, error, says


def ask_messages(served, stream):
    client = anthropic.Anthropic(base_url=served.url, api_key=served.grant.token, max_retries=0)
    if not stream:
        return client.messages.create(model="claude-sonnet-5", max_tokens=500, messages=HELLO).content[0].text
    with client.messages.stream(model="claude-sonnet-5", max_tokens=500, messages=HELLO) as events:
        return events.get_final_text()


def ask_chat(served, stream):
    client = openai.OpenAI(base_url=f"{served.url}/v1", api_key=served.grant.token, max_retries=0)
    answer = client.chat.completions.create(model="gpt-4o", messages=HELLO, stream=stream)
    if not stream:
        return answer.choices[0].message.content
    return "".join(choice.delta.content or "" for chunk in answer for choice in chunk.choices)


def ask_responses(served, stream):
    client = openai.OpenAI(base_url=f"{served.url}/v1", api_key=served.grant.token, max_retries=0)
    if not stream:
        return client.responses.create(model="gpt-4o", input="Hello").output_text
    with client.responses.stream(model="gpt-4o", input="Hello") as events:
        return events.get_final_response().output_text


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("ask", [ask_messages, ask_chat, ask_responses])
def test_the_providers_own_sdks_work_through_it_and_are_metered(provider, ask, stream):
    with gateway(provider, price={"input": 2, "output": 10}) as served:
        assert ask(served, stream) == "Done."
    (request,) = provider.requests
    assert KEY in (request.headers.get("x-api-key"), request.headers.get("authorization", "").removeprefix("Bearer "))
    assert served.grant.token not in str(request)
    usage = total(served.grant.ledger.calls)
    assert (usage.turns, usage.input_tokens, usage.output_tokens, usage.cost_usd) == (1, 1000, 100, 0.003)


def test_the_body_and_the_query_pass_unchanged(provider):
    body = f'{{ "model":"{MODEL}",  "messages": [], "new_field": "é" }}'.encode()
    with gateway(provider) as served:
        served.post("/v1/messages?beta=true", body=body)
    assert (provider.requests[0].path, provider.requests[0].body) == ("/v1/messages?beta=true", body)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("price", [None, {"input": 3, "cache_write": 3.75, "output": 15}])
def test_cache_writes_are_priced(provider, stream, price):
    usage = {"input_tokens": 3, "cache_creation_input_tokens": 12304, "output_tokens": 550}
    events = [
        {"type": "message_start", "message": {"usage": {**usage, "output_tokens": 1}}},
        {"type": "message_delta", "usage": {"input_tokens": None, "output_tokens": 550}},
        {"type": "message_stop"},
    ]
    provider.first(Reply(map(event, events), stream=True) if stream else Reply(json.dumps({"usage": usage}).encode()))
    with gateway(provider, price=price) as served:
        served.post(stream=stream)
    found = total(served.grant.ledger.calls)
    assert (found.cost_usd, found.input_tokens, found.cache_write_tokens) == (0.054399, 12307, 12304)


def test_an_unpriced_model_has_tokens_and_no_cost(provider):
    with gateway(provider) as served:
        served.post(model="my-local-model")
    usage = total(served.grant.ledger.calls)
    assert (usage.input_tokens, usage.cost_usd) == (1000, None)


def test_a_stream_arrives_before_it_ends(provider):
    first_seen = threading.Event()

    def slowly(request):
        first, *rest = says(request).chunks
        yield first
        assert first_seen.wait(30)
        yield from rest

    provider.first(lambda request: Reply(slowly(request), stream=True))
    with gateway(provider) as served:
        client = anthropic.Anthropic(base_url=served.url, api_key=served.grant.token, max_retries=0)
        for part in client.messages.create(model="claude-sonnet-5", max_tokens=9, messages=HELLO, stream=True):
            first_seen.set()
            last = part
    assert last.type == "message_stop"


def test_a_token_is_good_for_its_own_model_and_endpoints_alone(provider):
    with gateway(provider, model=MODEL) as served, gateway(provider) as other:
        assert served.post(token=other.grant.token)[0] == 401
        assert served.post(model="claude-opus-5")[0] == 403
        assert served.post("/v1/messages/batches")[0] == 404
        assert served.post("/v1/files")[0] == 404
        assert provider.requests == []
        assert served.post()[0] == 200


@pytest.mark.parametrize("split", [False, True])
def test_a_key_that_the_provider_echoes_never_comes_back(provider, split):
    echo = event({"type": "error", "error": {"message": f"bad key {KEY}", "code": "invalid_api_key"}})
    provider.first(Reply([echo[:70], echo[70:]], stream=True) if split else error(400, f"bad key {KEY}"))
    with gateway(provider) as served:
        try:
            seen = served.post(stream=split)[1]
        except Exception as cut:
            seen = cut.partial
    assert b"bad key [key]" in seen
    assert "bad key [key]" in str(served.grant.monitor.fault)


def test_the_turn_limit_stops_the_trial(provider):
    with gateway(provider, max_turns=2) as served:
        assert [served.post()[0] for _ in range(3)] == [200, 200, 402]
    assert (served.grant.monitor.stopped_by, len(provider.requests)) == ("turns", 2)
