"""The real Claude Code, against the scripted model and against a provider on loopback."""

import json
import subprocess

import pytest

from cohortlab.gateway.wires.base import Conversation, ToolCall
from cohortlab.lab.contexts import Context, Skill
from cohortlab.lab.folder import LabFolder
from cohortlab.rehearsal.script import Script
from labs import WRITE_42
from provider import KEY, error, says

pytestmark = pytest.mark.slow


def test_a_rehearsal_recovers_the_planted_lift_and_says_what_it_is(starter):
    subprocess.run(["git", "init", "-q"], cwd=starter.root, check=True)
    scorecard = starter.cli("run", "--rehearse", "--reps", 1, "--run", "r").stdout
    assert "REHEARSAL" in scorecard and "duckdb 1.5.5" in scorecard and "100% [21-100]" in scorecard
    query = "SELECT context, outcome, delivery, skills_loaded, rehearsal, count(*) AS n FROM trials GROUP BY ALL"
    assert [list(row.values()) for row in starter.sql(f"{query} ORDER BY context")] == [
        ["cold", "fail", None, [], True, 3],
        ["skill", "pass", "confirmed", ["duckdb-python"], True, 3],
    ]
    versions = "SELECT version, count(*) AS n FROM trials JOIN packages USING (env_id) WHERE name = 'duckdb' GROUP BY 1"
    assert starter.sql(versions) == [{"version": "1.5.5", "n": 6}]
    results = (starter.root / "results/r/results.json").read_text()
    assert str(starter.root.parent) not in results and "scripted model" not in results
    assert not subprocess.check_output(["git", "status", "--porcelain", "results"], cwd=starter.root)


def test_an_emptied_skill_recovers_no_lift(lab):
    lab.proven_eval()
    lab.skill(body="")
    (trial,) = lab.run("--rehearse", "--context", "skill", "--reps", 1)
    assert (trial["outcome"], trial["skills_loaded"]) == ("fail", ["answers"])


def test_a_live_run_is_priced_from_the_ledger_and_goes_into_git(lab, provider):
    subprocess.run(["git", "init", "-q"], cwd=lab.root, check=True)
    lab.eval()
    lab.env = provider.env
    provider.first(lambda request: says(request, ToolCall("Bash", {"command": f"env; {WRITE_42}"})))
    (trial,) = lab.run("--model", "claude-sonnet-4-5", "--reps", 1)
    assert {request.headers["x-api-key"] for request in provider.requests} == {KEY}
    assert (trial["outcome"], trial["turns"], trial["cost_usd"], trial["rehearsal"]) == ("pass", 2, 0.009, False)
    transcript = lab.artifact(trial, "transcript.json").read_text()
    assert "ANTHROPIC_BASE_URL=http://127.0.0.1" in transcript and "_odd$shape" not in transcript
    assert json.loads(transcript)["steps"][-1]["message"] == "Done."
    tracked = subprocess.check_output(["git", "ls-files", "--others", "--exclude-standard", "results"], cwd=lab.root)
    assert tracked.split() == [b"results/r1/.gitignore", b"results/r1/results.json"]


def test_a_provider_error_is_never_a_score(lab, provider):
    lab.eval()
    lab.env = provider.env
    provider.respond = lambda request: error(401, f"no such key: {KEY}")
    done = lab.cli("run", "--run", "r", "--concurrency", 1, code=3)
    assert "%" not in done.stdout.replace("[95%]", "") and "1 infra error, 2 not run" in done.stdout
    assert {trial["reason"] for trial in lab.results("r")["trials"]} == {"bad_key"}
    assert "_odd$shape" not in json.dumps(lab.results("r")) + done.stderr


def test_the_scripts_steps_do_not_depend_on_the_order_of_the_contexts(lab):
    lab.eval()
    one, two = (Skill(name, f"Use {name} for numbers.", "Forty-two.") for name in ("one", "two"))
    contexts = [Context("second", (two,)), Context("both", (one, two))]
    request = Conversation(
        "These skills can be read with load_skill.\n- one: Use one for numbers.\n- two: Use two for numbers."
    )
    (found,) = LabFolder(lab.root).suite("demo").evals
    assert [Script(found, order).next_turn(request).arguments for order in (contexts, contexts[::-1])] == [
        {"name": "one"}
    ] * 2
