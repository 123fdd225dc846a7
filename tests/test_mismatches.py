"""Where the real providers and Claude Code differ from a model that takes whatever it is sent."""

import http.client
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from cohortlab.gateway.ledger import total
from cohortlab.gateway.wires.base import ToolCall, event
from gateways import gateway
from labs import ASK, WRITE_42, until
from provider import Reply, error, says

slow = pytest.mark.slow
TOOLS = '\ntools = ["shell"]\n'


def planned(lab, *args):
    return json.loads(lab.cli("run", "--dry-run", "--json", *args).stdout)


def first_request(lab, trial):
    return json.loads(min(lab.artifact(trial, "requests").iterdir()).read_text())


@slow
def test_api_speaks_responses_to_openai_and_chat_completions_to_a_router(lab):
    lab.proven_eval()
    lab.skill()
    usual = f'agent = "api"\nmodel = "gpt-6-sol"{TOOLS}'
    lab.suite(f'[experiments.it]\n{usual}[experiments.old]\n{usual}protocol = "chat"')
    options = ("--rehearse", "--context", "skill", "--reps", 1, "--debug")
    new, old = sorted(lab.run(*options, code=3), key=lambda trial: trial["experiment"])
    assert (new["outcome"], first_request(lab, new)["store"]) == ("pass", False)
    assert old["reason"] == "provider_rejected" and "Use /v1/responses" in old["detail"]
    lab.env = {"OPENAI_BASE_URL": "http://127.0.0.1:9/v1"}
    (routed,) = lab.run(*options, "--experiment", "it")
    assert routed["outcome"] == "pass" and "messages" in first_request(lab, routed)


@slow
def test_api_gives_a_model_its_own_reasoning_back(lab, provider):
    thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}

    def thinks(request):
        created, *rest = says(request, ToolCall("shell", {"command": WRITE_42})).chunks
        return Reply([created, event({"type": "response.output_item.done", "item": thought}), *rest], stream=True)

    lab.eval()
    lab.suite(f'[experiments.it]\nagent = "api"\nmodel = "gpt-6-sol"\nprotocol = "responses"\neffort = "high"{TOOLS}')
    lab.env = provider.env
    provider.first(thinks)
    assert lab.run("--reps", 1)[0]["outcome"] == "pass"
    asked = provider.requests[1].json
    assert (asked["input"][1], asked["reasoning"]) == (thought, {"effort": "high"})
    assert [item["type"] for item in asked["input"][2:]] == ["function_call", "function_call_output"]


def test_a_gemini_model_goes_to_google_unless_a_router_takes_every_model(lab):
    lab.eval()
    assert [cell["agent"] for cell in planned(lab, "--model", "gemini-2.5-pro")["cells"]] == ["gemini"]
    for agent in ("api", "opencode"):
        assert "needs GEMINI_API_KEY" in lab.refuses("run", "--agent", agent, "--model", "gemini-2.5-pro")
    lab.eval(grader='good = judge("Is it good?")')
    assert "needs GEMINI_API_KEY" in lab.refuses("run", "--command", "true", "--judge-model", "gemini-2.5-pro")
    lab.suite("experiments.it = { model = 'gemini-2.5-pro', agent = 'api', price = { input = 1, output = 1 } }")
    lab.env = {"OPENAI_BASE_URL": "http://127.0.0.1:9/v1"}
    assert "needs OPENAI_API_KEY" in lab.refuses("run")


@slow
def test_api_and_opencode_rehearse_on_geminis_own_protocol(lab):
    lab.proven_eval()
    lab.skill()
    keys = 'model = "gemini-9-pro", effort = "low"'
    lab.suite("\n".join(f'experiments.{agent} = {{ agent = "{agent}", {keys} }}' for agent in ("api", "opencode")))
    for trial in lab.run("--rehearse", "--context", "skill", "--reps", 1, "--debug"):
        thinking = first_request(lab, trial)["generationConfig"]["thinkingConfig"]
        assert (trial["outcome"], thinking["thinkingLevel"]) == ("pass", "low")


@slow
def test_claude_code_defers_mcp_tools_fetches_pages_and_keeps_each_alias_to_the_experiments_model(lab, provider):
    def respond(request):
        said = request.body.decode()
        if "Say so." in said and "Write main.py" not in said:
            return says(request, "So.")
        calls = [
            ToolCall("ToolSearch", {"query": "select:WebFetch"}),
            ToolCall("WebFetch", {"url": "https://docs.acme.invalid/", "prompt": "Read it."}),
            ToolCall(
                "Agent", {"description": "Ask", "prompt": "Say so.", "model": "fable", "run_in_background": False}
            ),
            ToolCall("Bash", {"command": f"{WRITE_42}; echo $ANTHROPIC_DEFAULT_FABLE_MODEL"}),
        ]
        return says(request, [*calls, "Done."][min(said.count('"tool_use"'), len(calls))])

    lab.eval()
    lab.server()
    lab.suite('mcp.local = { command = "python server.py" }')
    lab.env, provider.respond = provider.env, respond
    (trial,) = lab.run("--context", "mcp", "--reps", 1)
    first, last = provider.requests[0].json, provider.requests[-1].json
    offered = [tool["name"] for tool in first["tools"] if not tool.get("defer_loading")]
    assert trial["outcome"] == "pass" and "ToolSearch" in offered and "mcp__local__lookup" not in offered
    assert [each["target"] for each in trial["egress"]] == ["docs.acme.invalid:443"]
    results = [block for each in last["messages"] if each["role"] == "user" for block in each["content"]]
    subagent, shell = [str(block["content"]) for block in results if "tool_use_id" in block][2:]
    assert "So." in subagent and "claude-sonnet-5" in shell


def quota(*details):
    return error(
        429, code=429, details=[{"@type": f"type.googleapis.com/google.rpc.{kind}", **rest} for kind, rest in details]
    )


def hang_up(served, provider):
    """As Gemini CLI does, while the gateway waits to try again."""
    connection, before = http.client.HTTPConnection(served.url.removeprefix("http://")), len(served.grant.ledger.calls)
    connection.request("POST", "/v1/messages", '{"model": "m"}', {"x-api-key": served.grant.token})
    until(lambda: len(served.grant.ledger.calls) > before, 20)
    connection.close()
    until(lambda: not served.grant.monitor.clock._pauses, 20)


def test_the_tries_of_requests_that_an_agent_hung_up_on_count_toward_the_seven(provider):
    provider.respond = lambda request: error(429, headers={"retry-after": "100"})
    with gateway(provider) as served:
        for _ in range(7):
            assert not served.grant.monitor.ended.is_set()
            hang_up(served, provider)
        until(served.grant.monitor.ended.is_set, 10)
    assert (served.grant.monitor.fault.reason, served.grant.ledger.turns) == ("rate_limited", 0)


@slow
@pytest.mark.parametrize(
    ("then", "outcome", "restarts"), [("side call", "pass", ["rate_limited"]), ("turn", "fail", [])]
)
def test_an_agent_that_fails_after_hanging_up_on_a_backoff_is_graded_only_if_it_had_recovered(
    lab, provider, then, outcome, restarts
):
    lab.eval()
    lab.env, turn = provider.env, ASK.replace('"messages"', '"tools": [{"name": "shell"}], "messages"')
    provider.first(says, error(429, headers={"retry-after": "100"}))
    afterwards = turn if then == "turn" else ASK
    trial = lab.command(f"{turn}; {turn} --max-time 2; gave_up=$?; {afterwards}; [ $gave_up = 0 ] && {WRITE_42}")
    assert (trial["outcome"], [each["reason"] for each in trial["earlier_attempts"]]) == (outcome, restarts)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (quota(("RetryInfo", {"retryDelay": "600.5s"})), "rate_limited"),
        (quota(("QuotaFailure", {"violations": [{"quotaId": "RequestsPerDayPerModel"}]})), "usage_limit"),
        (error(429, type="rate_limit_error", details={"error_code": "enforced_spend_limit_reached"}), "no_credit"),
        (error(400, details={"error_code": "claude_code_version_too_old"}), "agent_too_old"),
    ],
)
def test_an_error_that_will_not_heal_in_time_ends_the_trial_at_once(provider, reply, reason):
    provider.first(reply)
    with gateway(provider) as served:
        served.post()
        assert served.grant.monitor.ended.is_set()
    assert (served.grant.monitor.fault.reason, len(provider.requests)) == (reason, 1)


@pytest.mark.parametrize("code", ["invalid_prompt", "bio_policy", "invalid_image"])
def test_a_refusal_inside_a_stream_is_not_tried_again(provider, code):
    failed = event({"type": "response.failed", "response": {"error": {"code": code, "message": "No."}}})
    refusal = Reply([event({"type": "response.created", "response": {}}), failed], stream=True)
    provider.first(refusal, says, refusal)
    with gateway(provider) as served:
        with pytest.raises(http.client.IncompleteRead, match="bytes read"):
            served.post("/v1/responses", stream=True)
        assert (served.grant.monitor.fault.reason, len(provider.requests)) == ("provider_rejected", 1)
        served.post("/v1/responses", stream=True)
        assert code.encode() in served.post("/v1/responses", stream=True)[1]
    assert served.grant.monitor.fault is None  # by then the conversation is of the agent's making


def at_once(provider, cap, path, **fields):
    """How many of eight requests the budget lets through together."""
    released = threading.Event()
    provider.respond = lambda request: released.wait(60) and says(request)
    with gateway(provider, cap=cap) as served, ThreadPoolExecutor(8) as pool:
        asking = [pool.submit(served.post, path, **fields) for _ in range(8)]
        budget = served.grant.run_budget
        until(lambda: served.grant.ledger.turns == 8 and len(provider.requests) == len(budget._reserved))
        together = len(provider.requests)
        released.set()
        assert [each.result()[0] for each in asking] == [200] * 8
    return together


@pytest.mark.parametrize(
    ("path", "fields", "expected"),
    [
        ("/v1/responses", {"model": "gpt-5.5", "max_tokens": None}, 3),  # 128,000 tokens at $30 are $3.84
        ("/v1/responses", {"model": "gpt-5.5", "max_output_tokens": 32_000, "service_tier": "priority"}, 4),
        ("/v1/messages", {"model": "claude-opus-5", "max_tokens": 64_000}, 6),
        ("/v1/chat/completions", {"model": "gpt-4o", "max_tokens": None}, 8),  # it writes 16,384 at most
    ],
)
def test_ten_dollars_let_through_as_many_requests_as_could_pass_the_cap_by_one(provider, path, fields, expected):
    assert at_once(provider, 10, path, system="x" * 66_000, **fields) == expected


@slow
def test_a_wait_for_room_in_the_budget_is_no_part_of_a_trials_duration(lab, provider):
    """The budget has room for one request, and the first is answered only once the other trial has asked too."""

    def in_turn(request):
        until(lambda: len(list(lab.root.glob("results/**/requests/*.json"))) == 2)
        time.sleep(2)
        return says(request, input_tokens=1, output_tokens=1)

    lab.eval()
    lab.env, provider.respond = provider.env, in_turn
    options = ("--command", f"{ASK}; {WRITE_42}", "--reps", 2, "--concurrency", 2, "--budget", 0.001, "--debug")
    first, second = sorted(lab.run(*options), key=lambda trial: trial["budget_wait_s"])
    assert (first["outcome"], second["outcome"]) == ("pass", "pass") and second["budget_wait_s"] >= 2
    began, saved = datetime.fromisoformat(second["started_at"]), lab.artifact(second, "work.json").stat().st_mtime
    assert second["duration_s"] + second["budget_wait_s"] <= saved - began.timestamp()  # nothing counts twice


def test_the_plan_says_when_the_budget_holds_requests_back_and_what_would_not(lab):
    lab.eval()
    options = ("run", "--dry-run", "--agent", "codex", "--reps", 8, "--concurrency", 8, "--budget")
    said = lab.cli(*options, 10).stdout
    assert "allows 3 requests at once, not 8, as each reserves about $4.15" in said and "$30 more" in said
    assert "at once" not in lab.cli(*options, 30).stdout


def changed(change, content="Done."):
    """An answer that is not streamed, with these fields."""

    def respond(request):
        body = json.loads(says(request, content).chunks)
        return Reply(
            json.dumps(
                body | {k: body.get(k, {}) | v if isinstance(v, dict) else v for k, v in change.items()}
            ).encode()
        )

    return respond


GEMINI = "/v1beta/models/gemini-4-hydrogen:generateContent"


@pytest.mark.parametrize(
    ("path", "model", "reported", "cost", "estimated"),
    [
        ("/v1/responses", "gpt-5.5", {"service_tier": "default"}, 0.008, False),
        ("/v1/responses", "gpt-5.5", {"service_tier": "priority"}, 0.02, False),
        ("/v1/chat/completions", "gpt-5.5", {"service_tier": "flex"}, 0.004, False),
        ("/v1/responses", "gpt-5.5", {"service_tier": "unheard-of"}, 0.008, True),
        ("/v1/messages", "claude-opus-5", {"usage": {"speed": "fast"}}, 0.015, False),
        ("/v1/messages", "claude-opus-5", {"usage": {"inference_geo": "us"}}, 0.00825, False),
        (GEMINI, None, {"usageMetadata": {"trafficType": "ON_DEMAND_PRIORITY"}}, 0.00405, False),
    ],
)
def test_a_response_is_priced_at_the_tier_that_served_it(provider, path, model, reported, cost, estimated):
    provider.respond = changed(reported)
    with gateway(provider) as served:
        served.post(path, model=model)
    usage = total(served.grant.ledger.calls)
    assert (usage.cost_usd, usage.cost_estimated) == (cost, estimated)


def ends_with(reason):
    def respond(request):
        reply = says(request, "")
        chunks = reply.chunks if reply.stream else [reply.chunks]
        return Reply([each.replace(b"end_turn", reason.encode()) for each in chunks], stream=reply.stream)

    return respond


@slow
def test_the_judge_has_room_to_think_and_its_refusal_is_recorded_and_not_paid_for_again(lab, provider):
    def thinks(request):
        verdict = json.dumps({"reason": "Because.", "yes": True})
        return says(request, verdict) if request.json["max_tokens"] > 20_000 else ends_with("max_tokens")(request)

    lab.eval(grader='good = judge("Is it good?")')
    lab.suite('judge.model = "claude-sonnet-5"')
    lab.env, provider.respond = provider.env, ends_with("refusal")
    (trial,) = lab.run("--agent", "api", "--reps", 1, code=3)
    assert (trial["reason"], trial["refusals"], len(provider.requests)) == ("judge_refused", 1, 2)
    assert ["refusal" in each for each in lab.journal(trial, "judge.jsonl")] == [True]
    provider.respond = thinks
    lab.cli("run", "--run", trial["run"], "--skip-existing")
    assert lab.results(trial["run"])["trials"][0]["outcome"] == "pass"


@slow
def test_a_judge_behind_a_router_is_not_streamed_and_gets_more_room_only_when_it_needs_it(lab, provider):
    cut_short = changed({"choices": [{"index": 0, "message": {"role": "assistant"}, "finish_reason": "length"}]})
    lab.eval(grader='good = judge("Is it good?")')
    lab.env = provider.env
    provider.first(cut_short, lambda request: says(request, '{"reason": "Because.", "yes": true}'))
    assert lab.command(WRITE_42, "--judge-model", "gpt-5.5")["outcome"] == "pass"
    asked = [(each.json.get("stream"), each.json["max_completion_tokens"]) for each in provider.requests]
    assert asked == [(None, 8000), (None, 32_000)]
