"""Cursor's real SDK in a real container, against a mock of its service."""

import json
import shlex
import textwrap

import pytest

from cohortlab.agents.cursor.wire import find
from cursor_service import ACCESS_TOKEN, CLOSED, FINISHED, MODEL, RETIRED, CursorService, encode, failure, frame, text
from labs import WRITE_42
from provider import KEY

ONCE = ("--agent", "cursor", "--model", MODEL, "--reps", 1)
USAGE = ("turns", "cost_usd", "input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
SERVER = """
    import json, sys

    for request in map(json.loads, sys.stdin):
        results = {
            "initialize": {
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "numbers", "version": "1"},
            },
            "tools/list": {"tools": [{"name": "look_up", "inputSchema": {"type": "object"}}]},
            "tools/call": {"content": [{"type": "text", "text": "It is forty-two."}]},
        }
        if "id" in request:
            result = results.get(request["method"])
            answer = {"result": result} if result else {"error": {"code": -32601, "message": "No such method"}}
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
"""
CLIENT = """
    import os, sys, urllib.error, urllib.request

    def post(path, body=b"{}"):
        headers = {"authorization": "Bearer " + os.environ["CURSOR_API_KEY"]}
        request = urllib.request.Request(os.environ["CURSOR_BACKEND_URL"] + path, body, headers)
        try:
            answer = urllib.request.urlopen(request)
        except urllib.error.HTTPError as error:
            answer = error
        print(answer.status, answer.read().decode().replace(os.environ["CURSOR_API_KEY"], "OWN"))

    post("/auth/exchange_user_api_key")
    post("/aiserver.v1.DashboardService/CreateUserApiKey")
    post("/v1/agents")
    post("/aiserver.v1.BidiService/BidiAppend", bytes.fromhex(sys.argv[1]))
"""


@pytest.fixture
def cursor(lab):
    lab.eval()
    with CursorService() as service:
        lab.env = service.env
        yield service


def everything_kept(lab):
    return b"".join(path.read_bytes() for path in (lab.root / "results").rglob("*") if path.is_file())


@pytest.mark.slow
def test_a_whole_turn_with_a_skill_and_a_server_is_graded_and_its_usage_is_unknown(lab, cursor):
    lab.skill()
    lab.suite('[mcp.numbers]\ncommand = "python server.py"')
    lab.write({"evals/demo/mcp/numbers/server.py": SERVER})
    seen = {}

    def script(run):
        seen["request"] = run.request
        seen["context"] = yield from run.context()
        (skill,) = find(seen["context"], (1, 1, 29, 1))
        yield from run.shell(f"cat {skill.decode()}")
        seen["answer"] = yield from run.mcp("numbers", "look_up")
        yield from run.shell(WRITE_42)
        seen["search"] = yield from run.execute(5, {1: "print", 2: "/workspace"})
        yield from (text("I wrote "), text("main.py."), FINISHED)

    cursor.script = script
    (trial,) = lab.run("--agent", "cursor", "--model", "mock", "--reps", 1, "--context", "skill_mcp")
    assert (trial["outcome"], trial["delivery"], trial["agent_version"]) == ("pass", "unconfirmed", "1.0.32")
    assert (trial["skills_loaded"], trial["mcp_tools_called"]) == (["answers"], ["numbers/look_up"])
    assert [trial[name] for name in USAGE] == [None] * 6
    assert b"Write main.py, which prints 42." in seen["request"]
    assert b"Use this when a task asks for a number." in seen["context"]
    assert b"look_up" in seen["context"]
    assert b"It is forty-two." in seen["answer"]
    assert b"print(42)" in seen["search"]
    _, read, _, write, reply = json.loads(lab.artifact(trial, "transcript.json").read_text())["steps"]
    assert "always forty-two" in read["observation"]["results"][0]["content"]
    assert write["tool_calls"][0]["extra"] == {"command": WRITE_42}
    assert reply["message"] == "I wrote main.py."
    (stream,) = [request for request in cursor.requests if request.path.endswith("RunSSE")]
    assert {"web_search_tool_call", "web_fetch_tool_call"} < {
        *stream.headers["x-cursor-agent-exclude-tools"].split(",")
    }


@pytest.mark.slow
def test_the_container_gets_no_credential_no_other_endpoint_and_no_other_model(lab, cursor):
    other_model = encode({1: encode({1: {9: {1: "dearer"}}}).hex()})
    printed = []

    def script(run):
        yield text(f"{KEY} and {ACCESS_TOKEN}")
        result = yield from run.shell(f"python -c {shlex.quote(textwrap.dedent(CLIENT))} {other_model.hex()}; env")
        printed.extend(find(result, (1, 5))[0].decode().splitlines())
        yield FINISHED

    cursor.script = script
    (trial,) = lab.run(*ONCE)
    assert trial["outcome"] == "fail"
    assert printed[0] == '200 {"accessToken": "OWN"}'
    assert [line[:3] for line in printed[1:4]] == ["404", "404", "403"]
    assert f"{'*' * len(KEY)} and {'*' * len(ACCESS_TOKEN)}" in lab.stdout(trial)
    assert b"made-up" not in everything_kept(lab)
    reached = {request.path.rpartition("/")[2] for request in cursor.requests}
    assert {name for name in reached if not name.startswith("GetTeam")} == {
        "exchange_user_api_key",
        "models",
        "RunSSE",
        "BidiAppend",
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ending", "reason"),
    [
        (failure("resource_exhausted", f"Spent: {ACCESS_TOKEN}", detail=10), "no_credit"),
        (frame(0, encode({7: {1: 1, 2: {1: {1: "the answer"}}}})), "model_refused"),
    ],
    ids=["allowance spent", "web search"],
)
def test_a_fault_after_right_work_is_not_a_score(lab, cursor, ending, reason):
    def script(run):
        yield from run.shell(WRITE_42)
        yield ending

    cursor.script = script
    (trial,) = lab.run(*ONCE, code=3)
    assert (trial["outcome"], trial["reason"]) == ("infra_error", reason)
    assert b"made-up" not in everything_kept(lab)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("key", "model", "reason"),
    [("made-up-wrong-key", MODEL, "bad_key"), (KEY, "absent", "unknown_model"), (KEY, RETIRED, "unknown_model")],
)
def test_a_wrong_key_or_model_is_named(lab, cursor, key, model, reason):
    lab.env["CURSOR_API_KEY"] = key
    (trial,) = lab.run("--agent", "cursor", "--model", model, "--reps", 1, code=3)
    assert (trial["outcome"], trial["reason"]) == ("infra_error", reason)
    assert b"made-up" not in everything_kept(lab)


@pytest.mark.slow
def test_the_default_model_is_one_that_cursor_still_runs(lab, cursor):
    def script(run):
        yield from run.shell(WRITE_42)
        yield FINISHED

    cursor.script = script
    (trial,) = lab.run("--agent", "cursor", "--reps", 1)
    assert trial["outcome"] == "pass"


@pytest.mark.slow
def test_a_stream_that_ends_before_its_turn_is_resumed(lab, cursor):
    def script(run):
        if len(cursor.runs) == 1:
            yield from (text("Let me"), CLOSED)
        else:
            yield from run.shell(WRITE_42)
            yield FINISHED

    cursor.script = script
    spy = "from cohortlab.clock import Clock\nClock.excuse = lambda self, since: open('excused', 'w').close()"
    lab.write({"spy/sitecustomize.py": spy})
    lab.env = {**lab.env, "PYTHONPATH": str(lab.root / "spy")}
    (trial,) = lab.run(*ONCE)
    assert trial["outcome"] == "pass" and (lab.root / "excused").exists()  # the wait is not the agent's time
    calls = map(json.loads, filter(None, lab.artifact(trial, "calls.jsonl").read_text().splitlines()))
    assert [call["fault"] for call in calls] == [None, "stream_cut", None]


@pytest.mark.slow
def test_the_turn_limit_ends_a_run_that_would_go_on(lab, cursor):
    lab.suite(f'[experiments.short]\nagent = "cursor"\nmodel = "{MODEL}"\nmax_turns = 2\nweb_tools = true')

    def script(run):
        yield from run.shell("true")
        yield from run.shell(WRITE_42)
        yield from run.shell("rm main.py")
        yield FINISHED

    cursor.script = script
    (trial,) = lab.run("--reps", 1)
    assert (trial["outcome"], trial["stopped_by"]) == ("pass", "turns")
    assert not any("x-cursor-agent-exclude-tools" in request.headers for request in cursor.requests)


def test_the_plan_says_that_no_budget_holds(lab, cursor):
    assert "Outside the budget: cursor+mock-model-1" in lab.cli("run", *ONCE, "--dry-run").stdout
    (cell,) = json.loads(lab.cli("run", *ONCE, "--dry-run", "--json").stdout)["cells"]
    assert (cell["held_by_budget"], cell["estimate_usd"]) == (False, None)
    lab.suite('[experiments.capped]\nagent = "cursor"\ntrial_budget_usd = 1')
    assert "sets `trial_budget_usd`, but the usage of cursor cannot be read" in lab.refuses("run")
    assert not cursor.requests


def test_a_rehearsal_is_refused(lab, cursor):
    assert "cursor cannot be rehearsed" in lab.refuses("run", *ONCE, "--rehearse")
