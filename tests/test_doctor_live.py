"""`doctor --live`: one request through each account, and what it says of the answer."""

import json

import pytest

import clouds
from cohortlab.gateway.wires.base import ToolCall
from labs import live
from provider import Reply, error, says

REPORT = ToolCall("report", {"word": "ready"})


@pytest.mark.parametrize(
    ("kind", "models", "account", "costs"),
    [
        (clouds.Anthropic, "claude-sonnet-5", "ANTHROPIC_API_KEY and the headers anthropic-workspace-id", ["0.0030"]),
        (clouds.OpenAi, "gpt-5.5", "the headers openai-organization, openai-project", ["0.0080"]),
        (clouds.BedrockProfile, "claude-haiku-4-5", "Bedrock, with the AWS credential chain, in eu-west-1", ["0.0016"]),
        (clouds.Vertex, "claude-haiku-4-5,gemini-2.5-pro", "for acme in europe-west1", ["0.0016", "0.0022"]),
        (clouds.AzureEntra, "gpt-5.5,claude-sonnet-5", "Azure OpenAI, with Microsoft Entra ID", ["0.0080", "0.0030"]),
    ],
)
def test_the_doctor_names_each_account_and_streams_one_tool_call_through_it(lab, start, kind, models, account, costs):
    service = start(kind)
    lab.eval()
    found, calls = live(lab, "--model", models)
    assert account in found["keys"]["notes"][0] and service.refused == []
    assert [each["notes"][0].rpartition(" $")[2] for each in calls] == [f"{cost}." for cost in costs], calls
    assert all("1000 input and 100 output tokens" in each["notes"][0] for each in calls)
    assert len(service.heard) == len(costs) and not any(each in json.dumps(found) for each in service.secrets)


def test_the_doctor_sends_nothing_without_live(lab, start):
    service = start(clouds.Bedrock)
    lab.eval()
    said = lab.cli("doctor", code=3)
    assert "calls eu.anthropic.claude-sonnet-5 on" in said.stdout + said.stderr and service.requests == []
    assert "--rehearse calls none" in lab.refuses("doctor", "--live", "--rehearse")


def without_usage(request):
    return Reply([each for each in says(request, REPORT).chunks if b'"usage": {' not in each], stream=True)


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (error(401), "bad_key: the provider answered 401: no. Check the credentials"),
        (error(400, "anthropic-workspace-id is required with this key"), "Set ANTHROPIC_WORKSPACE_ID"),
        (error(503, headers={"retry-after": "0"}), "provider_down"),
        (says, "called no tool"),
        (without_usage, "reported no usage"),
    ],
)
def test_the_live_doctor_names_what_is_wrong(lab, provider, reply, words):
    lab.eval()
    lab.env = provider.env
    provider.first(reply, reply)
    (call,) = live(lab, "--model", "gpt-5.5")[1]
    assert not call["ok"] and words in call["fix"] and len(provider.requests) <= 2
    assert provider.requests[0].json["max_completion_tokens"] * 30e-6 <= 0.05


def test_an_authorization_header_in_the_shell_goes_to_the_provider_and_not_to_the_gateway(lab, provider):
    lab.eval()
    lab.env = {"CLAUDE_CODE_USE_FOUNDRY": "1", "CLAUDE_CODE_SKIP_FOUNDRY_AUTH": "1"}
    lab.env |= {"ANTHROPIC_FOUNDRY_BASE_URL": provider.url, "ANTHROPIC_CUSTOM_HEADERS": "Authorization: Bearer own"}
    provider.respond = lambda request: says(request, REPORT)
    assert live(lab)[1][0]["ok"] and provider.requests[0].headers["authorization"] == "Bearer own"


def test_the_live_doctor_speaks_the_api_that_the_agent_will(lab, start):
    service = start(clouds.OpenAi)
    lab.eval()
    lab.suite('app_models = ["text-embedding-3-small"]')
    assert all(each["ok"] for each in live(lab, "--agent", "codex", "--model", "gpt-6-sol")[1])
    assert [each.path for each in service.requests] == ["/v1/responses"]
