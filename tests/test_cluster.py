import json
import threading

import pytest

from clusters import cluster, second_engine
from labs import ASK, WRITE_42
from provider import Provider, error, says
from sdks import PASSWORD, commit_all, index_at, wheel

AGENT = (
    f"""{ASK} > /dev/null; {ASK} > /dev/null; grep -q easy && test -d ~/.agents/skills && echo 'print(42)' > main.py"""
)
RUN = ("--command", AGENT, "--context", "cold,skill", "--reps", 3, "--concurrency", 2)


def verdicts(trials):
    return sorted((each["eval"], each["context"], each["rep"], each["outcome"], each["trial_id"]) for each in trials)


@pytest.mark.slow
def test_two_workers_share_a_run_and_its_budget_and_one_can_be_lost(lab, provider, engine, tmp_path):
    lab.eval("easy", prompt="An easy task.")
    lab.eval("hard", prompt="A hard task.")
    lab.skill()
    lab.env = provider.env
    local = lab.run(*RUN)
    assert {each["outcome"] for each in local} == {"pass", "fail"}
    (built,) = json.loads(lab.cli("build", "--json").stdout)

    def keys():
        return [request.headers["x-api-key"] for request in provider.requests]

    with second_engine(engine, built["image"]) as other:
        environments = [
            {**provider.env, "ANTHROPIC_API_KEY": "one"},
            {**provider.env, "ANTHROPIC_API_KEY": "two", "DOCKER_HOST": other},
        ]
        with cluster(tmp_path, environments) as (address, lab.env, workers):
            provider.requests.clear()
            whole = lab.run(*RUN, "--scheduler", address)
            assert verdicts(whole) == verdicts(local) and sorted(keys()) == ["one"] * 12 + ["two"] * 12
            assert len({(each["eval"], each["host"]) for each in whole}) == len({each["host"] for each in whole}) == 2
            assert "0 flipped" in lab.cli("regrade", whole[0]["run"]).stdout

            provider.requests.clear()
            provider.respond = lambda request: says(request, input_tokens=0)
            capped = lab.run(*RUN, "--scheduler", address, "--budget", 0.005, code=3)
            assert len(provider.requests) == 4 and {each["reason"] for each in capped} <= {None, "run_budget"}

            provider.requests.clear()
            once = threading.Lock()

            def kill_the_second(request):
                if keys().count("two") >= 6 and once.acquire(blocking=False):
                    workers[1].kill()
                return says(request)

            provider.respond = kill_the_second
            survived = lab.run(*RUN, "--scheduler", address)
    assert verdicts(survived) == verdicts(local)
    assert {attempt["reason"] for each in survived for attempt in each["earlier_attempts"]} == {"worker_lost"}
    in_flight = len(provider.requests) - round(sum(each["cost_usd"] for each in survived) / 0.0045)
    assert 0 <= in_flight <= 4 and keys().count("one") > 12


@pytest.fixture
def one_worker(lab, provider, tmp_path):
    """The options that send a run to it. It alone has a key, and it has none of the coordinator's git logins."""
    own = {**provider.env, "GIT_ALLOW_PROTOCOL": "none", "XDG_CACHE_HOME": str(tmp_path / "cache"), "ON_WORKER": "1"}
    with cluster(tmp_path, [own]) as (address, lab.env, _):
        yield "--scheduler", address


@pytest.mark.slow
def test_a_worker_gets_what_only_the_coordinator_can_read(lab, one_worker, tmp_path):
    """A skill at a ref, one in git, a set-up script beside the lab, a private index, and a swap."""
    lab.eval()
    lab.skill(body="The old way.")
    commit_all(lab.root)
    lab.skill(body="The new way.")
    lab.write({"SKILL.md": "---\nname: sdk\ndescription: d\n---\n"}, "../sdk")
    lab.write({"setup.sh": "cp n /opt", "n": "1"}, "../image")
    commit = commit_all(tmp_path / "sdk")
    lab.write({".env": f"LOGIN='{PASSWORD}'", "../acme-1.0-py3-none-any.whl": wheel(41)})
    agent = "grep -rq 'old way' ~/.agents/skills && echo \"import acme; print(acme.NUMBER + $(cat /opt/n))\" > main.py"
    run = ("--command", f"{agent}; true", "--context", "skill,skill@main", "--reps", 1)
    swap = ("--with", "acme=../acme-1.0-py3-none-any.whl")
    with Provider() as index:
        index.respond = index_at(index.url)
        lab.suite(f"""
            setup = "../../../image/setup.sh"
            skills.sdk = {{ git = "{tmp_path}/sdk", ref = "{commit}" }}
            sources."npm:@acme/sdk" = {{ index = "{index.url}/npm/", password = "${{LOGIN}}" }}
            sources."python:acme" = {{ index = "{index.url}/simple", username = "ci", password = "${{LOGIN}}" }}
        """)
        lab.cli("lock", "2026w39", "--suite", "demo")
        local, remote = lab.run(*run, *swap), lab.run(*run, *swap, *one_worker)
    assert verdicts(remote) == verdicts(local)  # a trial's id hashes its env_id and its context
    assert {each["context"]: each["outcome"] for each in remote} == {"skill": "fail", "skill@main": "pass"}


@pytest.mark.slow
def test_a_worker_runs_todays_modules_of_a_lab_however_long_they_take_to_load(lab, one_worker):
    lab.eval(grader="from helpers import N\n@functional\ndef right(work):\n    assert N == 42\n")
    agent = "import helpers\nfrom cohortlab.agents.command import Command\nclass Mine(Command): ...\n"
    run = ("--agent", "mine:Mine", "--reps", 1, *one_worker)
    lab.write({"mine.py": agent, "helpers.py": "import os, time\ntime.sleep(11 * ('ON_WORKER' in os.environ))\nN = 42"})
    (before,) = lab.run(*run)
    lab.write({"mine.py": f"{agent}# edited\n", "helpers.py": "N = 41"})
    (after,) = lab.run(*run)
    assert (before["outcome"], after["outcome"]) == ("pass", "fail")


@pytest.mark.slow
def test_a_worker_that_disagrees_refuses_the_run_and_names_what_differs(lab, hosted_mcp, one_worker):
    lab.eval()
    lab.suite(f'mcp.docs.url = "{hosted_mcp.url}/released"')
    lab.env["MCP_SERVER_URL_OVERRIDE"] = f"{hosted_mcp.url}/next"
    assert "context_parts (mcp:docs)" in lab.refuses("run", "--command", "true", "--context", "mcp", *one_worker)
    assert not hosted_mcp.requests


@pytest.mark.slow
def test_saved_work_is_judged_on_a_worker_with_its_key_and_is_not_done_again(lab, provider, one_worker):
    lab.eval(grader='tidy = judge("Is it tidy?")')
    provider.respond = lambda request: error(401) if b"json_schema" in request.body else says(request)
    run = ("--command", f"{ASK}; {WRITE_42}", "--reps", 1, "--judge-model", "claude-sonnet-4-5", *one_worker)
    (unjudged,) = lab.run(*run, code=3)
    assert unjudged["reason"] == "bad_key"

    provider.requests.clear()
    provider.respond = lambda request: says(request, '{"reason": "It is.", "yes": true}')
    lab.cli("run", "--run", "r1", "--skip-existing", *one_worker)
    (judged,) = lab.results("r1")["trials"]
    assert (judged["outcome"], judged["earlier_attempts"], len(provider.requests)) == ("pass", [], 1)
    assert (judged["cost_usd"], judged["judge_cost_usd"]) == (0.009, 0.0045)


def test_beyond_loopback_it_needs_tls(lab):
    lab.eval()
    assert "needs TLS" in lab.refuses("run", "--command", "true", "--scheduler", "tcp://scheduler.example.invalid:8786")


@pytest.mark.slow
def test_a_workers_own_variables_choose_its_accounts_and_the_coordinator_hears_of_them(lab, provider, tmp_path):
    lab.eval()
    lab.suite("""
        experiments.routed = { agent = "api", model = "gemini-2.5-pro", price = { input = 1, output = 1 } }
        experiments.capped = { agent = "claude-code", trial_budget_usd = 1 }
        experiments.own = { agent = "claude-code" }
    """)
    own = {name: value for name, value in provider.env.items() if name != "ANTHROPIC_API_KEY"}
    with cluster(tmp_path, [own | {"CLAUDE_CODE_OAUTH_TOKEN": "made-up"}]) as (address, lab.env, _):
        options = ("run", "--reps", 1, "--scheduler", address, "--experiment")
        assert "a Claude subscription has no price" in lab.refuses(*options, "capped")
        assert "Outside the budget: own" in lab.cli(*options, "routed,own", "--run", "r").stderr
        assert sorted(each["route"].split()[0] for each in lab.results("r")["trials"]) == ["openai", "subscription"]
        stored = lab.root / "results/r/results.json"
        stored.write_text(stored.read_text().replace("subscription via", "bedrock via"))
        assert "the route bedrock" in lab.refuses("run", "--run", "r", "--skip-existing", "--scheduler", address)
