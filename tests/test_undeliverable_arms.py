"""An arm that cannot be delivered stops the baseline that exists for it."""

from collections import Counter

import pytest

from clusters import cluster
from provider import says

pytestmark = pytest.mark.slow
FORGETFUL = """
    import dataclasses, os
    from cohortlab.agents.api import Api

    class Forgetful(Api):
        async def work(self, job):
            kept = tuple(each for each in job.context.skills if each.name != "lost" or "MENDED" in os.environ)
            return await super().work(dataclasses.replace(job, context=dataclasses.replace(job.context, skills=kept)))
"""


@pytest.fixture
def forgetful(lab, provider):
    """Its agent never shows the model the skill of the context `lost`."""
    lab.eval(grader="prints_42 = contains('42')")
    lab.skill("lost")
    lab.skill("kept")
    lab.write({"forgetful.py": FORGETFUL})
    lab.suite("""
        contexts = { lost.skills = ["lost"], kept.skills = ["kept"] }
        experiments.it = { agent = "forgetful:Forgetful", model = "claude-sonnet-4-5" }
    """)
    lab.env = provider.env
    return lab


def tally(trials):
    return Counter((each["context"], each["outcome"]) for each in trials)


def test_nothing_is_paid_for_and_the_run_can_be_finished_later(forgetful, provider):
    trials = forgetful.run("--context", "cold,lost", "--reps", 2, "--concurrency", 1, code=3)
    assert tally(trials) == {("lost", "infra_error"): 1, ("lost", "not_run"): 1, ("cold", "not_run"): 2}
    assert provider.requests == []
    assert all(
        "baseline" in each["detail"] and "'lost'" in each["detail"] for each in trials if each["context"] == "cold"
    )
    forgetful.env["MENDED"] = "1"
    forgetful.cli("run", "--run", "r1", "--skip-existing")
    assert tally(forgetful.results("r1")["trials"]) == {("lost", "fail"): 2, ("cold", "fail"): 2}


def test_a_run_until_decided_goes_on_only_while_the_baseline_has_a_live_arm(forgetful, provider):
    rounds = ("--until-decided", "--reps", 2, "--concurrency", 3)
    trials = forgetful.run("--context", "cold,lost", *rounds, code=3)
    assert (tally(trials), provider.requests) == ({("lost", "infra_error"): 1, ("cold", "not_run"): 1}, [])
    trials = forgetful.run("--context", "cold,lost,kept", *rounds, code=3)
    assert tally(trials) == {
        ("lost", "infra_error"): 1,
        ("lost", "not_run"): 1,
        ("cold", "fail"): 2,
        ("kept", "fail"): 2,
    }


def test_a_run_until_decided_stops_once_its_live_arm_is_settled(forgetful, provider):
    forgetful.eval(grader="knows = contains('forty-two', on='reply')")
    provider.respond = lambda request: says(request, "forty-two" if b"kept" in request.body else "No idea.")
    trials = forgetful.run("--context", "cold,lost,kept", "--until-decided", code=3)
    assert 2 <= tally(trials)["kept", "pass"] == tally(trials)["cold", "fail"] < 20


def test_a_cluster_pays_for_nothing_either(forgetful, provider, tmp_path):
    forgetful.eval("other", grader="prints_42 = contains('42')")
    with cluster(tmp_path, [provider.env]) as (address, forgetful.env, _):
        trials = forgetful.run(
            "--context", "cold,lost", "--reps", 2, "--concurrency", 1, "--scheduler", address, code=3
        )
    assert tally(trials) == {("lost", "infra_error"): 2, ("lost", "not_run"): 2, ("cold", "not_run"): 4}
    assert provider.requests == []
