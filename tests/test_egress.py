import asyncio
import http.client
import json
import math

import openai
import pytest

from cohortlab.gateway import egress
from cohortlab.gateway.server import listening
from gateways import HELLO, gateway
from labs import checks
from provider import KEY, Reply


def through_proxy(provider, hosts, tunnel=False):
    """The status of a request for the test's own server, and the proxy's log."""
    log = egress.EgressLog()

    def ask(proxy):
        connection = http.client.HTTPConnection(proxy.removeprefix("http://"), timeout=30)
        if tunnel:
            connection.set_tunnel("127.0.0.1", provider.server_port)
        connection.request("GET", "/page?q=1" if tunnel else f"{provider.url}/page?q=1")
        return connection.getresponse().status

    async def main():
        tasks = []

        async def accept(connection):
            tasks.append(asyncio.create_task(egress.Proxy(hosts, log).serve(connection)))

        async with listening(accept) as proxy:
            return await asyncio.to_thread(ask, proxy)

    return asyncio.run(main()), [entry.allowed for entry in log.entries]


@pytest.fixture
def page(provider, monkeypatch):
    provider.respond = lambda request: Reply(b"{}")
    monkeypatch.setattr(egress, "PORTS", (provider.server_port,))
    return provider


def test_an_allowed_name_never_leads_to_a_private_address(page):
    assert through_proxy(page, ["127.0.0.1"]) == (403, [False])
    assert page.requests == []


@pytest.mark.parametrize("tunnel", [False, True])
def test_only_an_allowed_host_is_reached(page, monkeypatch, tunnel):
    monkeypatch.setattr(egress, "is_public", lambda address: True)
    assert through_proxy(page, ["*.example.invalid"]) == (403, [False])
    assert through_proxy(page, ["127.0.0.1"], tunnel) == (200, [True])
    assert [request.path for request in page.requests] == ["/page?q=1"]


def test_which_addresses_count_as_public():
    private = [
        "10.1.2.3",
        "169.254.0.9",
        "100.64.0.1",
        "0.0.0.0",
        "::1",
        "fd00::1",
        "::ffff:10.0.0.1",
        "64:ff9b::a00:1",
    ]
    assert [address for address in private if egress.is_public(address)] == []
    assert egress.is_public("93.184.216.34")


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        ("/v1/messages", {"tools": [{"type": "web_search_20250305", "name": "web_search"}]}),
        ("/v1/messages", {"mcp_servers": [{"type": "url"}]}),
        ("/v1/responses", {"tools": [{"type": "web_search"}]}),
        ("/v1/chat/completions", {"web_search_options": {}}),
    ],
)
def test_the_providers_web_tools_are_off_unless_the_experiment_allows_them(provider, path, fields):
    with gateway(provider) as closed, gateway(provider, web_tools=True) as open_:
        assert (closed.post(path, **fields)[0], provider.requests) == (400, [])
        assert open_.post(path, **fields)[0] == 200


def test_the_stand_in_answers_the_real_sdk_the_same_way_each_time(provider):
    def tool(name):
        schema = {"type": "object", "properties": {"city": {"type": "string"}, "days": {"type": "integer"}}}
        return {"type": "function", "function": {"name": name, "parameters": schema}}

    with gateway(provider) as served:
        client = openai.OpenAI(base_url=f"{served.url}/v1", api_key="app")
        first, second = (client.chat.completions.create(model="m", messages=HELLO).choices[0].message for _ in range(2))
        question = [{"role": "user", "content": "Weather in Oslo"}]
        choice = client.chat.completions.create(
            model="m", messages=question, tools=[tool("stock"), tool("get_weather")]
        )
        texts = ["vacation days", "twenty days of vacation", "parking permits"]
        query, near, far = (each.embedding for each in client.embeddings.create(model="m", input=texts).data)
    assert first.content == second.content and first.content.endswith(": Hello") and provider.requests == []
    function = choice.choices[0].message.tool_calls[0].function
    assert (function.name, json.loads(function.arguments)) == ("get_weather", {"city": "Weather in Oslo", "days": 1})
    assert len(query) == 1536 and math.dist(query, near) < math.dist(query, far)


APP = """curl -s "$OPENAI_BASE_URL/chat/completions" -H "authorization: Bearer $OPENAI_API_KEY" \\
    -d '{"model": "'$1'", "messages": [{"role": "user", "content": "Hi"}]}'"""


@pytest.mark.slow
def test_a_refused_attempt_is_logged_and_a_grader_can_steer_the_stand_in(lab):
    grader = """
        @functional
        def shows_the_models_answer(work):
            work.model.reply = lambda call: "Planted."
            assert "Planted." in work.run("bash app.sh any").stdout
            assert [call.text for call in work.model.calls] == ["Hi"]
    """
    lab.eval(grader=grader, files={"local/app.sh": APP})
    trial = lab.command("curl https://docs.example.invalid/a; curl https://docs.example.invalid/b")
    assert trial["outcome"] == "pass"
    assert trial["egress"] == [{"target": "docs.example.invalid:443", "allowed": False, "count": 2}]


@pytest.mark.slow
def test_a_suite_can_give_code_under_test_real_models_with_a_token_of_its_own(lab, provider):
    grader = """
        @functional
        def reaches_its_model(work):
            assert "Done." in work.run("bash app.sh gpt-4o").stdout

        @functional
        def and_no_other(work):
            assert "good for gpt-4o alone" in work.run("bash app.sh gpt-5.5").stdout
    """
    lab.eval(grader=grader, files={"local/app.sh": APP})
    lab.suite('app_models = ["gpt-4o"]')
    lab.env = provider.env
    trial = lab.command("true")
    assert all(checks(trial).values()) and (trial["cost_usd"], trial["turns"]) == (0.0035, None)
    assert [request.headers["authorization"] for request in provider.requests] == [f"Bearer {KEY}"]
