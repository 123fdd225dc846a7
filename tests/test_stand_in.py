"""The model that code under test calls: as strict as a real provider, and open about what it lacks."""

import json
import math

import anthropic
import openai
import pytest

from cohortlab.gateway.stand_in import StandIn
from cohortlab.lab.models import EmbeddingModel, StandInConfig
from gateways import HELLO, gateway

MINI, SMALL, HAIKU = "gpt-4o-mini", "text-embedding-3-small", "claude-haiku-4-5"
MINILM = EmbeddingModel(model="Xenova/all-MiniLM-L6-v2", revision="751bff37182d3f1213fa05d7196b954e230abad9")
CALL = {
    "role": "assistant",
    "tool_calls": [{"id": "1", "type": "function", "function": {"name": "f", "arguments": ""}}],
}
RESULT = {"role": "tool", "tool_call_id": "1", "content": "7"}
USE = {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "f", "input": {}}]}
USED = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "7"}]}
OUTPUT = {"type": "function_call_output", "call_id": "1", "output": "7"}
CHAT, MESSAGES, RESPONSES, EMBEDDINGS = "/v1/chat/completions", "/v1/messages", "/v1/responses", "/v1/embeddings"


def client_of(served):
    return openai.OpenAI(base_url=f"{served.url}/v1", api_key="app")


def test_the_stand_in_streams_a_chunk_without_choices_only_if_asked_for_usage(provider):
    with gateway(provider) as served:
        create = client_of(served).chat.completions.create
        plain = list(create(model=MINI, messages=HELLO, stream=True))
        *_, last = create(model=MINI, messages=HELLO, stream=True, stream_options={"include_usage": True})
    assert "".join(chunk.choices[0].delta.content or "" for chunk in plain).endswith("Hello")
    assert last.choices == [] and last.usage.total_tokens > 0


@pytest.mark.parametrize(
    ("path", "spelled"),
    [
        ("/v1/chat/completions", lambda name: {"type": "function", "function": {"name": name}}),
        ("/v1/responses", lambda name: {"type": "function", "name": name}),
        ("/v1/messages", lambda name: {"type": "tool", "name": name, "input_schema": {}}),
    ],
)
def test_the_stand_in_calls_the_tool_that_the_request_demands(provider, path, spelled):
    tools = [spelled("say_hello"), spelled("record")]
    model = "claude-haiku-4-5" if "messages" in path else MINI
    with gateway(provider) as served:
        body = served.post(path, token="app", model=model, input="Hello", tools=tools, tool_choice=tools[1])[1]
    assert b'"name": "record"' in body


def test_the_stand_in_answers_the_real_sdk_the_same_way_each_time(provider):
    def tool(name):
        schema = {"type": "object", "properties": {"city": {"type": "string"}, "days": {"type": "integer"}}}
        return {"type": "function", "function": {"name": name, "parameters": schema}}

    with gateway(provider) as served:
        client = client_of(served)
        first, second = (
            client.chat.completions.create(model=MINI, messages=HELLO).choices[0].message for _ in range(2)
        )
        question = [{"role": "user", "content": "Weather in Oslo"}]
        choice = client.chat.completions.create(
            model=MINI, messages=question, tools=[tool("stock"), tool("get_weather")]
        )
        texts = ["vacation days", "twenty days of vacation", "parking permits"]
        query, near, far = (each.embedding for each in client.embeddings.create(model=SMALL, input=texts).data)
    assert first.content == second.content and first.content.endswith(": Hello") and provider.requests == []
    function = choice.choices[0].message.tool_calls[0].function
    assert (function.name, json.loads(function.arguments)) == ("get_weather", {"city": "Weather in Oslo", "days": 1})
    assert len(query) == 1536 and math.dist(query, near) < math.dist(query, far)


def test_the_stand_in_refuses_what_the_real_providers_refuse(provider):
    cases = [
        (200, CHAT, MINI, {"messages": [*HELLO, CALL, RESULT]}),
        (400, CHAT, MINI, {"messages": [*HELLO, RESULT]}),
        (400, CHAT, MINI, {"messages": [*HELLO, CALL]}),
        (400, CHAT, MINI, {"messages": [*HELLO, CALL, *HELLO, RESULT]}),
        (400, CHAT, MINI, {"messages": [{"role": "user", "content": None}]}),
        (400, CHAT, MINI, {"messages": []}),
        (400, CHAT, MINI, {"response_format": {"type": "json_object"}}),
        (400, CHAT, MINI, {"tools": [{"type": "function", "name": "f"}]}),
        (200, MESSAGES, HAIKU, {"messages": [*HELLO, USE, USED]}),
        (400, MESSAGES, HAIKU, {"messages": [USED]}),
        (400, MESSAGES, HAIKU, {"messages": [*HELLO, USE, *HELLO]}),
        (400, MESSAGES, HAIKU, {"max_tokens": None}),
        (400, RESPONSES, MINI, {"input": [*HELLO, OUTPUT]}),
        (400, RESPONSES, MINI, {"input": "Hello", "previous_response_id": "resp_made_up"}),
        (200, EMBEDDINGS, SMALL, {"input": "a", "dimensions": 256}),
        (400, EMBEDDINGS, SMALL, {"input": ["a", ""]}),
        (400, EMBEDDINGS, SMALL, {"input": "word " * 9000}),
        (400, EMBEDDINGS, "text-embedding-ada-002", {"input": "a", "dimensions": 256}),
        (404, EMBEDDINGS, MINI, {"input": "a"}),
        (404, EMBEDDINGS, "text-embedding-4", {"input": "a"}),
        (404, CHAT, SMALL, {}),
        (404, CHAT, HAIKU, {}),
        (404, CHAT, "gpt-4o-mini-turbo", {}),
        (404, MESSAGES, "claude-haiku", {}),
        (200, CHAT, "gpt-4o-mini-2024-07-18", {}),
        (200, CHAT, "ours", {}),
    ]
    with gateway(provider, stand_in=(stand_in := StandIn(StandInConfig(models="ours")))) as served:
        found = [served.post(path, token="app", model=model, **fields)[0] for _, path, model, fields in cases]
    assert [(status, *case[1:]) for status, case in zip(found, cases, strict=True)] == cases
    assert stand_in.gaps == []


def test_a_response_can_go_on_from_an_earlier_one(provider):
    tools = [{"type": "function", "name": "weather", "parameters": {"type": "object"}}]
    with gateway(provider) as served:
        first = (create := client_of(served).responses.create)(model=MINI, input="Weather in Oslo", tools=tools)
        output = {**OUTPUT, "call_id": first.output[0].call_id}
        second = create(model=MINI, input=[output], tools=tools, previous_response_id=first.id)
    assert second.output_text.endswith("Weather in Oslo 7")


def test_only_what_a_real_provider_has_is_a_gap(provider):
    with gateway(provider, stand_in=(stand_in := StandIn())) as served:
        client, claude = client_of(served), anthropic.Anthropic(base_url=served.url, api_key="app")
        for call in (
            lambda: client.moderations.create(input="Hello"),
            lambda: client.files.retrieve("file-1"),
            lambda: client.responses.create(model=MINI, input="Hello", tools=[{"type": "web_search"}]),
            claude.messages.batches.list,
        ):
            with pytest.raises(
                (openai.InternalServerError, anthropic.InternalServerError), match="stand-in model lacks"
            ):
                call()
        invented = ("/v1/chat", "/v1/audio/summaries", "/v1/messages/batches", "/v1/models")
        assert [served.post(path, token="app")[0] for path in invented] == [404] * 4
    assert [gap.removeprefix("the stand-in model lacks ") for gap in stand_in.gaps] == [
        "POST /v1/moderations",
        "GET /v1/files/file-1",
        "the hosted tool web_search",
        "GET /v1/messages/batches",
    ]


def test_a_real_model_tells_meaning_from_shared_words(provider):
    texts = ["a doctor for my dog", "veterinarian", "a poster for my wall"]

    def vectors(config, **options):
        with gateway(provider, stand_in=StandIn(config)) as served:
            return [each.embedding for each in client_of(served).embeddings.create(model=SMALL, **options).data]

    for config, understands in ((StandInConfig(), False), (StandInConfig(embeddings=MINILM), True)):
        query, alike, worded_alike = vectors(config, input=texts)
        assert (math.dist(query, alike) < math.dist(query, worded_alike)) == understands
        assert vectors(config, input=texts[0]) == [query] and len(query) == 1536
        (short,) = vectors(config, input=texts[0], dimensions=256)
        assert len(short) == 256 and math.hypot(*short) == pytest.approx(1)


ASK = """curl -sf "$OPENAI_BASE_URL/$1" -H "authorization: Bearer $OPENAI_API_KEY" \\
    -d '{"model": "'$2'", "messages": [{"role": "user", "content": "Hi"}]}'"""
WORKS = """
    @functional
    def works(work):
        work.run("bash work.sh").check()
"""
SERVICE = """
    gaps = "cat /tmp/gaps 2>/dev/null || true"

    [services.api]
    command = "python3 -m http.server 7000 2>log"
    ports = [7000]
    gaps = "grep -o 'GET /storage' log || true"
"""


@pytest.mark.slow
def test_work_that_meets_a_gap_gets_no_grade_whether_it_would_pass_or_fail(lab):
    lab.eval(grader=WORKS, files={"PROMPT.md": "Ask acme-1.", "local/ask.sh": ASK})
    writes = {
        "named": "bash ask.sh chat/completions acme-1",
        "unnamed": "bash ask.sh chat/completions acme",
        "invented": "bash ask.sh summaries acme-1",
        "failing": "bash ask.sh moderations acme-1",
        "passing": "bash ask.sh moderations acme-1; true",
        "service": "curl localhost:7000/storage",
        "service_404": "curl -f localhost:7000/nothing",
        "graders": "echo its billing >/tmp/gaps",
    }
    commands = {name: f"echo '{line}' >work.sh" for name, line in writes.items()}
    commands["explores"] = "bash ask.sh moderations acme-1; echo true >work.sh"
    commands["acts"] = "curl localhost:7000/storage; echo true >work.sh"
    experiments = (f'[experiments.{name}]\nagent = "command"\ncommand = "{line}"' for name, line in commands.items())
    lab.suite("\n".join([SERVICE, *experiments]))
    trials = lab.run("--reps", 1, code=3)
    found = {
        each["experiment"]: each["detail"] if each["reason"] == "stand_in_gap" else each["outcome"] for each in trials
    }
    assert found == {
        "named": "pass",
        "unnamed": "fail",
        "invented": "fail",
        "failing": "the stand-in model lacks POST /v1/moderations",
        "passing": "the stand-in model lacks POST /v1/moderations",
        "service": "the service 'api' lacks GET /storage",
        "service_404": "fail",
        "graders": "the suite's stand-in lacks its billing",
        "explores": "pass",
        "acts": "the service 'api' lacks GET /storage",
    }
