"""Codex, Gemini CLI and OpenCode work in a trial as they do when they call their provider directly."""

import base64
import json
import time

import pytest

from cohortlab.gateway.wires.base import ToolCall, event
from labs import WRITE_42
from provider import Reply, says

pytestmark = pytest.mark.slow

PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
# Node's HTTP client counts its timeouts in ticks of 499 ms. With these, its 60 s pass in little more than one.
FAST_CLOCK = "const wait = setTimeout; setTimeout = (then, ms, ...rest) => wait(then, ms === 499 ? 10 : ms, ...rest);"


def trials(lab, provider, experiments, code=0, files=None):
    lab.eval(files=files)
    lab.suite("\n".join(f"[experiments.{name}]\n{keys}" for name, keys in experiments.items()))
    lab.env = provider.env
    done = lab.run("--experiment", ",".join(experiments), "--reps", 1, code=code)
    return {trial["experiment"]: trial for trial in done}


def saying(content, **usage):
    return lambda request: says(request, content, **usage)


def calling(tool, **arguments):
    return saying(ToolCall(tool, arguments))


def test_codex_searches_the_web_and_has_openai_compact_the_conversation(lab, provider):
    def compacted(request):
        item = {"type": "compaction", "encrypted_content": "sealed"}
        return Reply(
            [event({"type": "response.output_item.done", "item": item}), says(request).chunks[-1]], stream=True
        )

    search = "text(await tools.web__run({search_query: [{q: 'the number'}]}))"
    shell = f"text(await tools.exec_command({json.dumps({'cmd': f'{WRITE_42}; cat ~/.codex/config.toml'})}))"
    provider.first(
        saying(ToolCall("exec", {}, raw=search)),
        Reply(b'{"output": "It is forty-two."}'),
        saying(ToolCall("exec", {}, raw=shell), input_tokens=260_000),
        compacted,
    )
    keys = 'agent = "codex"\nmodel = "gpt-6-sol"\neffort = "ultra"\nweb_tools = true'
    keys += '\nenv = { CODEX_PROVIDER_NAME = "OpenAI" }'  # the test's provider is at a router's address
    trial = trials(lab, provider, {"it": keys})["it"]

    assert trial["outcome"] == "pass"
    _, searching, informed, compacting, last = provider.requests
    assert searching.path == "/v1/alpha/search" and b"It is forty-two." in informed.body
    assert [each["allowed"] for each in trial["egress"]] == [True]
    assert "the number" in lab.artifact(trial, "transcript.json").read_text()
    assert compacting.json["input"][-1]["type"] == "compaction_trigger" and b"sealed" in last.body
    assert b"stream_idle_timeout_ms = 3600000" in compacting.body


def test_gemini_makes_every_call_to_the_experiments_model_and_waits_for_it(lab, provider):
    def late(request):
        time.sleep(3)
        return says(request, ToolCall("google_web_search", {"query": "the number"}))

    report = {"SummaryOfFindings": "Nothing is here.", "ExplorationTrace": [], "RelevantLocations": []}
    provider.first(
        late,
        saying("The search found it."),
        calling("web_fetch", prompt="Read https://docs.acme.invalid/numbers"),
        saying("The page has it."),
        calling("web_fetch", prompt="Read https://docs.acme.invalid/more"),
        saying(""),  # so it tries the host itself
        calling("invoke_agent", agent_name="codebase_investigator", prompt="Look around."),
        calling("complete_task", report=report),
        calling("invoke_agent", agent_name="cli_help", prompt="How do I quit?"),
        calling("complete_task", report={"answer": "Type /quit.", "sources": []}),
        calling("run_shell_command", command=WRITE_42),
    )
    keys = 'agent = "gemini"\nmodel = "gemini-3.5-flash"\nweb_tools = true\n'
    keys += 'env = { NODE_OPTIONS = "--require /workspace/clock.cjs" }'
    trial = trials(lab, provider, {"it": keys}, files={"local/clock.cjs": FAST_CLOCK})["it"]

    assert trial["outcome"] == "pass"
    assert {request.path.partition(":")[0] for request in provider.requests} == {"/v1beta/models/gemini-3.5-flash"}
    assert {"target": "docs.acme.invalid:443", "allowed": False, "count": 1} in trial["egress"]
    assert provider.requests[0].json["generationConfig"]["thinkingConfig"]["thinkingLevel"] == "HIGH"
    assert b"The search found it." in provider.requests[-1].body and b"The page has it." in provider.requests[-1].body
    assert sum('"complete_task"' in json.dumps(request.json.get("tools")) for request in provider.requests) == 2


def test_opencode_gives_a_model_newer_than_itself_the_effort_images_and_a_context_window(lab, provider):
    steps = {}

    def respond(request):
        shell = {"command": f"{WRITE_42}; printenv OPENCODE_CONFIG_CONTENT", "description": "Write it"}
        script = [calling("read", filePath="/workspace/dot.png"), saying(ToolCall("bash", shell), input_tokens=980_000)]
        (seen := steps.setdefault(request.path, [])).append(request)
        return (script[len(seen) - 1] if len(seen) <= len(script) else says)(request)

    provider.respond = respond
    keys = 'agent = "opencode"\neffort = "xhigh"\nprice = {{ input = 0, output = 0 }}\nmodel = "{}"'
    experiments = {"claude": keys.format("claude-opus-5-6"), "gpt": keys.format("gpt-6.3-astra")}
    done = trials(lab, provider, experiments, files={"local/dot.png": PIXEL})

    assert [trial["outcome"] for trial in done.values()] == ["pass", "pass"]
    claude, gpt = steps["/v1/messages"], steps["/v1/responses"]
    assert claude[0].json["output_config"]["effort"] == gpt[0].json["reasoning"]["effort"] == "xhigh"
    assert "interleaved-thinking" in claude[0].headers["anthropic-beta"]
    assert "max_output_tokens" not in gpt[0].json
    for _, seeing, compacting, *_ in (claude, gpt):
        assert b"iVBORw0KGgo" in seeing.body
        assert not compacting.json.get("tools")
        assert rb"\"headerTimeout\": 3600000" in compacting.body


def test_an_effort_that_the_cli_would_change_ends_the_trial_before_any_spend(lab, provider):
    experiments = {
        "codex": 'agent = "codex"\nmodel = "gpt-5.5"\neffort = "ultra"',
        "opencode": 'agent = "opencode"\nmodel = "gpt-5.5"\neffort = "max"',
        "claude": 'agent = "claude-code"\nmodel = "claude-haiku-4-5"\neffort = "high"',
    }
    done = trials(lab, provider, experiments, code=3)

    assert not provider.requests and "and asked for no effort" in done["claude"]["detail"]
    for name, asked, sent in (("codex", "ultra", "xhigh"), ("opencode", "max", "medium")):
        assert done[name]["reason"] == "not_delivered"
        assert f"no effort '{asked}' for gpt-5.5, and asked for the effort '{sent}'" in done[name]["detail"]
