import asyncio
import contextlib
import http.client

import pytest

from cohortlab.errors import InfraError
from cohortlab.gateway import egress
from cohortlab.gateway.access import NetworkAccess
from cohortlab.gateway.proxied_api import ProxiedApi
from cohortlab.gateway.server import Gateway
from cohortlab.gateway.serving import listening
from gateways import gateway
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


def test_a_declared_api_that_drops_its_answer_midway_is_down(provider):
    provider.first(Reply(b'{"users": [', cut=True))

    def fetch(url):
        with contextlib.closing(http.client.HTTPConnection(url.removeprefix("http://"))) as connection:
            connection.request("GET", "/users")
            connection.getresponse().read()

    async def main():
        api = ProxiedApi.declared("acme", provider.url, {}, {}, 4000)
        async with (
            contextlib.aclosing(Gateway({})) as server,
            NetworkAccess(server, apis=[api]).opened() as access,
            listening(access.acceptors[4000]) as url,
        ):
            with pytest.raises(http.client.IncompleteRead):
                await asyncio.to_thread(fetch, url)
        return access

    access = asyncio.run(main())
    with pytest.raises(InfraError, match="'acme' broke off"):
        access.raise_for_faults()
    assert [entry.count for entry in access.egress.entries] == [1]


APP = """curl -s "$OPENAI_BASE_URL/chat/completions" -H "authorization: Bearer $OPENAI_API_KEY" \\
    -d '{"model": "'$1'", "messages": [{"role": "user", "content": "Hi"}]}'"""


@pytest.mark.slow
def test_a_refused_attempt_is_logged_and_a_grader_can_steer_the_stand_in(lab):
    grader = """
        @functional
        def shows_the_models_answer(work):
            work.model.reply = lambda call: "Planted."
            assert "Planted." in work.run("bash app.sh gpt-4o").stdout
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
