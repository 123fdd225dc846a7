import json
import threading

import pytest

from clusters import cluster, second_engine
from labs import ASK
from provider import says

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
    (tag,) = engine.api.inspect_image(built["image"])["RepoTags"]

    def keys():
        return [request.headers["x-api-key"] for request in provider.requests]

    with second_engine(engine, tag) as other:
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


def test_beyond_loopback_it_needs_tls(lab):
    lab.eval()
    assert "needs TLS" in lab.refuses("run", "--command", "true", "--scheduler", "tcp://scheduler.example.invalid:8786")
