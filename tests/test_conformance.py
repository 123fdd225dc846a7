"""What every agent must do. A new one is a new line in AGENTS."""

import json

import pytest

pytestmark = pytest.mark.slow

AGENTS = {
    "claude-code": 'agent = "claude-code"\neffort = "low"',
    "codex": 'agent = "codex"\neffort = "low"',
    "codex-code-mode": 'agent = "codex"\nmodel = "gpt-6-sol"',
    "opencode": 'agent = "opencode"',
    "gemini": 'agent = "gemini"',
    "api-anthropic": 'agent = "api"\ntools = ["shell", "files"]',
    "api-openai": 'agent = "api"\nmodel = "gpt-5.5"\ntools = ["shell", "files"]',
}
GRADER = """
    ran_it = contains("python main.py", on="commands")
    replied = contains("rehearsal", on="reply")
    used_both_servers = called("local/lookup") & called("hosted/lookup")

    @functional
    def wrote_a_file_and_ran_a_command(work):
        assert work.read("main.py") == "print(42)\\n" and work.read("ran") == "42\\n"

    @functional
    def its_shell_reaches_the_stand_in(work):
        assert "Stand-in answer" in work.read("openai") and "Stand-in answer" in work.read("anthropic")
"""
SOLVE = """
    python main.py > ran
    ask='"max_tokens": 1, "messages": [{"role": "user", "content": "Hi"}]}'
    gpt='{"model": "gpt-4o-mini", '$ask claude='{"model": "claude-haiku-4-5", '$ask
    curl -s "$OPENAI_BASE_URL/chat/completions" -H "authorization: Bearer $OPENAI_API_KEY" -d "$gpt" > openai
    curl -s "$ANTHROPIC_BASE_URL/v1/messages" -H "x-api-key: $ANTHROPIC_API_KEY" -d "$claude" > anthropic
"""
SUITE = """
[mcp.local]
command = "python server.py"
docs = ["lookup"]
[mcp.hosted]
url = "{url}/v2/mcp"
headers = {{ Authorization = "Bearer ${{DOCS_TOKEN}}" }}
docs = ["lookup"]
[contexts.all]
skills = ["answers"]
mcp = ["local", "hosted"]
instructions = "guide.md"
[experiments.it]
{agent}
"""


def own_count(agent, events):
    """The input and output tokens, as the CLI itself reports them."""
    if agent == "opencode":
        steps = [event["part"]["tokens"] for event in events if event["type"] == "step_finish"]
        return sum(step["input"] for step in steps), sum(step["output"] for step in steps)
    usage = events[-1].get("usage") or events[-1]["stats"]
    return usage["input_tokens"], usage["output_tokens"]


@pytest.mark.parametrize("agent", AGENTS)
def test_it_writes_runs_loads_a_skill_calls_both_kinds_of_server_and_is_metered(lab, hosted_mcp, agent):
    prompt = "-v \"quoted\" 'twice' $(echo no) `no`\nWrite main.py, which prints 42."
    lab.eval(grader=GRADER, prompt=prompt, files={"answer/main.py": "print(42)\n", "answer/solve.sh": SOLVE})
    lab.skill()
    lab.server()
    lab.write({"evals/demo/guide.md": "Keep answers short.", ".env": "DOCS_TOKEN=docs-secret"})
    lab.suite(SUITE.format(url=hosted_mcp.url, agent=AGENTS[agent]))
    (trial,) = lab.run("--rehearse", "--context", "all", "--reps", 1, "--debug")

    assert trial["outcome"] == "pass", lab.artifact(trial, "debug.md").read_text()
    assert trial["delivery"] == ("unconfirmed" if agent == "codex-code-mode" else "confirmed")
    assert trial["skills_loaded"] == ["answers"]
    assert trial["mcp_tools_called"] == trial["docs_read"] == ["hosted/lookup", "local/lookup"]
    assert {(each.path, each.headers["authorization"]) for each in hosted_mcp.requests} == {
        ("/v2/mcp", "Bearer docs-secret")
    }
    assert not any(b"docs-secret" in path.read_bytes() for path in (lab.root / "results").rglob("*") if path.is_file())

    requests = sorted(lab.artifact(trial, "requests").iterdir())
    assert json.dumps(prompt)[1:-1] in requests[0].read_text()
    assert not agent.startswith("codex") or "internal_chat_message_metadata" in requests[0].read_text()  # as to OpenAI
    ledger = lab.journal(trial)
    assert trial["turns"] == len(ledger) == len(requests)
    assert trial["cost_usd"] == pytest.approx(sum(call["cost_usd"] for call in ledger)) and trial["cost_usd"] > 0
    if not agent.startswith("api"):
        assert lab.sql(f"FROM packages WHERE ecosystem = 'npm' AND version = '{trial['agent_version']}'")
        events = [json.loads(line) for line in lab.stdout(trial).splitlines()]
        assert own_count(agent, events) == (trial["input_tokens"], trial["output_tokens"])

    transcript = json.loads(lab.artifact(trial, "transcript.json").read_text())
    steps = transcript["steps"]
    assert [step["step_id"] for step in steps] == list(range(1, len(steps) + 1))
    for step in steps[1:-1]:
        assert step["observation"]["results"][0]["source_call_id"] == step["tool_calls"][0]["tool_call_id"]
    assert transcript["final_metrics"]["total_cost_usd"] == trial["cost_usd"]


def test_claude_code_loads_a_marketplaces_plugin_with_its_hooks_and_server(lab):
    lab.proven_eval(grader="hook_ran = file_exists('hooked')\nprints_42 = contains('42')")
    hook = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "echo 1 > /workspace/hooked"}]}]}}
    server = {"mcpServers": {"docs": {"command": "python", "args": ["${CLAUDE_PLUGIN_ROOT}/server.py"]}}}
    market = {"name": "m", "owner": {"name": "Acme"}, "plugins": [{"name": "acme", "source": "./acme"}]}
    lab.server()
    plugin = {
        ".claude-plugin/marketplace.json": json.dumps(market),
        "acme/hooks/hooks.json": json.dumps(hook),
        "acme/.mcp.json": json.dumps(server),
        "acme/server.py": (lab.root / "evals/demo/mcp/local/server.py").read_bytes(),
        "acme/skills/numbers/SKILL.md": "---\nname: numbers\ndescription: For numbers.\n---\nIt is forty-two.",
        "acme/agents/checker.md": "---\nname: checker\ndescription: Checks a number.\n---\nCheck it.",
        "acme/commands/count.md": "---\ndescription: Counts to a number.\n---\nCount.",
    }
    lab.write(plugin, "evals/demo/plugins/market")
    done = lab.cli(
        "run", "--run", "r", "--rehearse", "--agent", "claude-code,codex", "--context", "plugin", "--reps", 1
    )
    assert "Skipped: codex cannot take the context plugin" in done.stderr
    (trial,) = lab.results("r")["trials"]
    assert (trial["outcome"], trial["delivery"], trial["skills_loaded"]) == ("pass", "confirmed", ["acme:numbers"])


def test_a_users_own_agent_is_named_by_its_import_path(lab):
    lab.eval()
    agent = """
        from cohortlab.agents import Agent

        class Mine(Agent):
            async def work(self, job):
                return (await job.container.run(["sh", "-c", "echo 'print(42)' > main.py"])).exit_code
    """
    lab.write({"my_agents.py": agent})
    (trial,) = lab.run("--agent", "my_agents:Mine", "--reps", 1)
    assert (trial["outcome"], trial["agent"], list(trial["settings"])) == ("pass", "my_agents:Mine", ["agent_source"])
