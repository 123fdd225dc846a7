"""A record belongs to its work."""

import json
import shutil

import pytest

from labs import ASK, WRITE_42

pytestmark = pytest.mark.slow
RESUME = ("run", "--run", "r1", "--skip-existing")


def test_the_trials_of_a_run_whose_results_are_gone_are_not_taken_for_anothers(lab):
    lab.eval()
    lab.command(WRITE_42)
    (lab.root / "results/r1/results.json").unlink()
    assert "whose results.json is gone" in lab.refuses("run", "--run", "r1", "--command", "true", "--reps", 1)


def test_work_that_is_not_the_records_own_is_refused(lab):
    lab.eval(files={"local/given.py": "import json"})
    right, wrong = lab.command(WRITE_42), lab.command("echo 'print(41)' > main.py")
    next(lab.root.glob("results/r2/inputs/start-*.tar")).unlink()
    assert "lacks what demo/task started from" in lab.refuses("regrade", "r2")
    assert right["snapshot_hash"] != wrong["snapshot_hash"]
    shutil.copy(lab.artifact(wrong, "snapshot.tar"), lab.artifact(right, "snapshot.tar"))
    assert "has changed since the agent left it" in lab.refuses("regrade", "r1")
    assert "has changed since the agent left it" in lab.refuses("shell", lab.artifact(right, ""), "-c", "true")
    # As when git brings the results.json of another machine's run of the same name.
    shutil.copy(lab.root / "results/r1/results.json", lab.root / "results/r2/results.json")
    assert "another trial's work" in lab.refuses("regrade", "r2")


def test_saved_work_that_was_damaged_is_not_graded_by_a_resume(lab):
    lab.eval(grader="@functional\ndef prints(work):\n    wrok")
    trial = lab.command(WRITE_42, code=3)
    lab.eval()
    lab.artifact(trial, "snapshot.tar").write_bytes(bytes(10240))
    assert "has changed since the agent left it" in lab.refuses(*RESUME)


def test_an_agent_of_ones_own_is_rehearsed_only_if_it_calls_the_scripted_model(lab):
    lab.eval()
    mine = """
        from cohortlab.agents import Agent

        class Mine(Agent):
            async def work(self, job):
                argv, env = ["bash", "-c", job.env["LINE"]], {**job.env, **job.grant.variables}
                return await job.container.execute(argv, job.stdout, job.stderr, env=env)
    """
    lab.write({"mine.py": mine})
    lines = {"calls": f"{ASK}; {WRITE_42}", "does_not": WRITE_42}
    lab.suite(
        "".join(
            f"[experiments.{name}]\nagent = 'mine:Mine'\nenv.LINE = '''{line} '''\n" for name, line in lines.items()
        )
    )
    trials = lab.run("--rehearse", "--reps", 1, code=3)
    assert {trial["experiment"]: trial["reason"] for trial in trials} == {"calls": None, "does_not": "not_scripted"}


def test_a_regrade_is_as_unfinished_as_its_run_and_keeps_ungraded_trials_in_their_cell(lab):
    lab.eval(grader="prints = contains('42')")
    lab.run("--command", WRITE_42, "--reps", 3)
    results = lab.results("r1")
    lost, crashed, _ = results["trials"]
    shutil.rmtree(lab.artifact({**crashed, "run": "r1"}, ""))
    crashed |= {"outcome": "infra_error", "reason": "agent_crashed", "checks": []}
    results["trials"].remove(lost)
    lab.write({"results/r1/results.json": json.dumps(results | {"finished_at": None})})
    lab.eval(grader="prints = contains('print')")
    assert "unfinished" in lab.cli("regrade", "r1", "--run", "again", code=3).stderr
    assert lab.sql("SELECT n, infra_errors FROM scorecard WHERE run = 'again'") == [{"n": 1, "infra_errors": 1}]
    assert "unfinished" in lab.refuses("publish")
