"""Preflight, halting, interruption and resuming."""

import json
import signal
import threading
import uuid

import pytest

from engine_link import EngineLink
from labs import ASK, WRITE_42, containers_of, until
from provider import error, says
from records import trial, write_run

slow = pytest.mark.slow
WORK = f"{ASK}; {WRITE_42}"


def outcomes(lab, run):
    return sorted(each["outcome"] for each in lab.results(run)["trials"])


@slow
@pytest.mark.parametrize("reply", [error(401), error(404), error(400, "You have reached your specified usage limits.")])
def test_a_fault_that_will_not_heal_stops_after_the_first_wave(lab, provider, reply):
    lab.eval()
    lab.env, provider.respond = provider.env, lambda request: reply
    done = lab.cli("run", "--run", "r", "--command", WORK, "--reps", 100, "--concurrency", 3, code=3)
    assert len(provider.requests) <= 3 and "0%" not in done.stdout
    assert outcomes(lab, "r").count("not_run") >= 97 and len(outcomes(lab, "r")) == 100


@slow
def test_a_build_that_fails_gives_no_result(lab):
    lab.eval()
    lab.write({"evals/demo/setup.sh": "echo the download failed >&2; exit 1"})
    lab.suite('setup = "setup.sh"')
    assert "the download failed" in lab.cli("run", "--command", WRITE_42, code=3).stderr
    assert list(lab.root.glob("results/*")) == []


@slow
def test_an_eval_whose_own_answer_fails_is_left_out_before_any_spend(lab, provider):
    lab.proven_eval("sound")
    lab.proven_eval("broken", grader="@functional\ndef prints_42(work):\n    work.python('import absent').check()")
    lab.env = provider.env
    trials = lab.run("--command", WORK, "--reps", 1, code=1)
    assert {each["eval"]: each["reason"] for each in trials} == {"sound": None, "broken": "canary_failed"}
    assert len(provider.requests) == 1
    assert "demo/broken: answer fails prints_42" in lab.cli("doctor", code=1).stdout
    lab.proven_eval("broken")
    lab.cli("run", "--run", "r1", "--skip-existing")
    assert (outcomes(lab, "r1"), len(provider.requests)) == (["pass", "pass"], 2)


@slow
def test_a_run_outlasts_an_engine_that_goes_away_and_comes_back(lab, provider, engine):
    lab.eval()
    with EngineLink(engine) as link:
        lab.env = {**provider.env, "DOCKER_HOST": link.url}
        provider.first(says, lambda request: (link.drop(seconds=2), says(request))[1])
        trials = lab.run("--command", WORK, "--concurrency", 1)
    assert [each["outcome"] for each in trials] == ["pass"] * 3
    assert [attempt["reason"] for each in trials for attempt in each["earlier_attempts"]] == ["container_lost"]


@slow
def test_two_runs_that_start_at_once_build_once_and_can_be_queried(lab, engine):
    lab.eval()
    lab.write({"evals/demo/setup.sh": f"sleep 1; echo {uuid.uuid4()} > /opt/id"})
    lab.suite('setup = "setup.sh"')
    processes = [lab.start("run", "--command", WRITE_42, "--reps", 2) for _ in range(2)]
    while any(process.poll() is None for process in processes):
        assert lab.sql("SELECT count(*) <= 4 AS sane FROM trials") == [{"sane": True}]
    said = "".join(process.communicate()[1] for process in processes)
    assert said.count("Building cohortlab/setup") == 1
    assert lab.sql("SELECT count(DISTINCT run) AS runs, sum(passes) AS n FROM scorecard") == [{"runs": 2, "n": 4}]


@slow
def test_two_arms_that_differ_only_in_a_servers_settings_each_do_their_own_work(lab, provider):
    lab.eval()
    lab.server("a")
    lab.server("b")
    servers = "".join(f'[mcp.{n}]\ncommand = "python server.py"\n[contexts.{n}]\nmcp = ["{n}"]\n' for n in "ab")
    lab.suite(servers)
    lab.env = provider.env
    assert (
        len({each["trial_id"] for each in lab.run("--command", WORK, "--context", "a,b")})
        == len(provider.requests)
        == 6
    )


@slow
def test_the_runs_budget_leaves_trials_not_run_and_survives_a_resume(lab, provider):
    lab.eval()
    lab.env = provider.env
    lab.cli("run", "--run", "r", "--command", WORK, "--reps", 4, "--budget", 0.008, "--concurrency", 1, code=3)
    assert outcomes(lab, "r") == ["not_run", "not_run", "pass", "pass"]
    lab.cli("run", "--run", "r", "--skip-existing", code=3)
    assert len(provider.requests) == 2
    lab.cli("run", "--run", "r", "--skip-existing", "--budget", 1, "--reps", 5)
    assert (outcomes(lab, "r"), len(provider.requests)) == (["pass"] * 5, 5)


@slow
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_loses_no_trial_and_no_spend_and_leaves_nothing_running(lab, provider, engine, how):
    lab.eval()
    lab.env, released = provider.env, threading.Event()
    provider.first(says, says, says, lambda request: released.wait(120) and says(request))
    with lab.start("run", "--run", "r", "--command", f"{ASK}; {WORK}", "--concurrency", 1) as process:
        until(lambda: len(provider.requests) == 4)
        (container,) = containers_of(engine, process)
        assert "under way" in lab.refuses("run", "--run", "r", "--skip-existing")
        process.send_signal(how)
        said = process.communicate()[1]
    released.set()
    until(lambda: not engine.api.containers(all=True, filters={"id": container["Id"]}))
    if how != signal.SIGKILL:
        assert process.returncode == 3 and "--skip-existing" in said and "Traceback" not in said
        assert outcomes(lab, "r") == ["not_run", "not_run", "pass"]
    lab.cli("run", "--run", "r", "--skip-existing")
    trials = lab.results("r")["trials"]
    assert (outcomes(lab, "r"), len(provider.requests)) == (["pass"] * 3, 8)
    assert sum(each["cost_usd"] for each in trials) == pytest.approx(7 * 0.0045, abs=0.0001)
    assert [attempt["reason"] for each in trials for attempt in each["earlier_attempts"]] == ["interrupted"]


@slow
def test_work_that_was_saved_is_graded_and_not_paid_for_again_and_remains_are_removed(lab, provider, engine):
    grader = """
        import os, time

        @functional
        def waits(work):
            open("grading", "w").close()
            time.sleep(0 if os.path.exists("go") else 120)
    """
    lab.eval(grader=grader)
    lab.env = provider.env
    with lab.start("run", "--run", "r", "--command", WORK, "--reps", 1) as process:
        until((lab.root / "grading").exists)
        (container,) = until(lambda: len(found := containers_of(engine, process)) == 1 and found)
        unstarted = engine.api.create_container(container["ImageID"], "true", labels=container["Labels"])
        process.kill()
    lab.write({"go": ""})
    lab.cli("run", "--run", "r", "--skip-existing")
    assert (outcomes(lab, "r"), len(provider.requests)) == (["pass"], 1)
    assert not engine.api.containers(all=True, filters={"id": unstarted["Id"]})


@slow
def test_a_resume_is_refused_when_anything_changed_and_a_failure_stays_one(lab):
    lab.eval()
    lab.skill()
    lab.cli("run", "--run", "r", "--command", "true", "--context", "skill", "--reps", 1)
    resume = ("run", "--run", "r", "--skip-existing")
    assert "exists" in lab.refuses("run", "--run", "r", "--command", "true")
    assert "the model (gpt-4o)" in lab.refuses(*resume, "--model", "gpt-4o")
    assert "the setting command" in lab.refuses(*resume, "--command", WRITE_42)
    before = lab.results("r")["trials"]
    lab.cli(*resume)
    assert lab.results("r")["trials"] == before
    lab.skill(body="The number that people ask for is always forty-two!")
    assert "Changed: skill:answers." in lab.refuses(*resume)


@slow
def test_a_full_disk_halts_the_run_with_whole_files_and_it_can_be_finished(lab):
    lab.eval()
    fill = """
        import errno, os
        real = os.fsync
        def fsync(descriptor):
            if os.path.exists("results/r/trials/demo/task/command/cold/2") and os.path.exists("results/r/.reserve"):
                raise OSError(errno.ENOSPC, "No space left on device")
            real(descriptor)
        os.fsync = fsync
    """
    lab.write({"full/sitecustomize.py": fill})
    lab.env = {"PYTHONPATH": str(lab.root / "full")}
    assert "disk_full" in lab.cli("run", "--run", "r", "--command", WRITE_42, "--concurrency", 1, code=3).stderr
    assert outcomes(lab, "r") == ["infra_error", "not_run", "pass"] and not list(lab.root.rglob("*.tmp"))
    lab.env = {}
    lab.cli("run", "--run", "r", "--skip-existing")
    assert outcomes(lab, "r") == ["pass"] * 3


@slow
def test_regrade_applies_todays_grader_with_no_agent_and_prints_what_flipped(lab, provider):
    lab.eval()
    lab.env = provider.env
    first = lab.command(f"{ASK}; echo 'print(42.0)' > main.py")
    lab.eval(grader="@functional\ndef prints_42(work):\n    assert float(work.run('python main.py').stdout) == 42")
    report = json.loads(lab.cli("regrade", "r1", "--run", "again", "--json").stdout)
    assert [(row["was"], row["now"], row["checks"]) for row in report["flipped"]] == [("fail", "pass", ["prints_42"])]
    again = lab.results("again")
    assert (again["kind"], again["source"], len(provider.requests)) == ("regrade", "r1", 1)
    assert again["trials"][0]["grader_hash"] != first["grader_hash"] and outcomes(lab, "r1") == ["fail"]
    assert "0 flipped" in lab.cli("regrade", "again").stdout
    lab.artifact(first, "snapshot.tar").unlink()
    assert "not on this machine" in lab.refuses("regrade", "r1")


@slow
def test_regrade_replays_the_same_work_on_another_cohort(lab):
    lab.eval()
    lab.suite('[packages]\npython = ["six"]')
    lab.write({"cohorts/old/cohort.toml": 'date = 2026-09-20\n[overrides.python]\nsix = "1.16.0"'})
    for cohort in ("2026w39", "old"):
        lab.cli("lock", cohort, "--suite", "demo")
    lab.command("""echo 'import six; print(42 * (six.__version__ == "1.16.0"))' > main.py""", "--cohort", "old")
    assert "1 flipped" in lab.cli("regrade", "r1", "--cohort", "2026w39", "--run", "new").stdout
    query = (
        "SELECT run, cohort, outcome, version FROM trials JOIN packages USING (env_id) WHERE name = 'six' ORDER BY 1"
    )
    assert [list(row.values()) for row in lab.sql(query)] == [
        ["new", "2026w39", "fail", "1.17.0"],
        ["r1", "old", "pass", "1.16.0"],
    ]
    lab.write({"cohorts/old/cohort.toml": "date = 2026-09-20"})  # the same name, as with `latest` a week on
    lab.cli("lock", "old", "--suite", "demo")
    assert "1 flipped" in lab.cli("regrade", "r1", "--cohort", "old", "--run", "moved").stdout
    assert lab.sql("SELECT run, outcome FROM measured") == [{"run": "r1", "outcome": "pass"}]


@slow
def test_until_decided_stops_after_a_whole_round_and_gates_set_the_exit_code(lab):
    lab.eval("a", grader="wrote = file_exists('main.py')")
    lab.eval("b", grader="wrote = file_exists('main.py')")
    lab.skill()
    agent = ("--command", "ls ~/.agents/skills && touch main.py", "--context", "cold,skill")
    done = lab.cli("run", "--run", "r", *agent, "--until-decided", "--fail-under", 0.9, code=1)
    results = lab.results("r")
    assert "is above 0" in done.stderr and results["planned"] == len(results["trials"]) < 80
    assert len(results["trials"]) % 4 == 0


def test_a_dry_run_estimates_from_history_and_needs_no_key(lab):
    lab.eval()
    lab.eval("new")
    lab.skill()
    known = {"agent": "claude-code", "model": "claude-sonnet-5"}
    write_run(
        lab,
        "a",
        [trial(cost_usd=1, **known), trial("fail", cost_usd=2, **known), trial(cost_usd=9, rehearsal=True, **known)],
    )
    said = lab.cli("run", "--dry-run", "--context", "cold,skill", "--budget", 10).stdout
    assert "2 trials of this cell" in said and "Estimated cost: $18.00. That is over the budget." in said
    assert "can reliably detect" in said
    assert "No estimate" in lab.cli("run", "--dry-run", "--model", "claude-opus-5").stdout


def test_a_model_with_no_known_price_needs_a_price_or_a_token_cap(lab):
    lab.eval()
    lab.suite('[experiments.local]\nagent = "api"\nmodel = "my-model"')
    assert "No price is known for the model 'my-model'" in lab.refuses("run", "--dry-run")
    lab.suite('[experiments.local]\nagent = "api"\nmodel = "my-model"\ntrial_budget_tokens = 1000')
    lab.cli("run", "--dry-run")


def test_doctor_names_each_problem_with_its_fix(starter):
    report = {row["check"]: row for row in json.loads(starter.cli("doctor", "--json", code=2).stdout)}
    assert [name for name, row in report.items() if not row["ok"]] == ["keys", "engine"]
    assert "ANTHROPIC_API_KEY" in report["keys"]["fix"] and "DOCKER_HOST" in report["engine"]["fix"]


@slow
def test_a_command_that_never_got_to_work_is_no_score(lab, provider):
    lab.eval(files={"local/given.txt": "given"})
    missing = lab.command("my-agent --yes", code=3)
    assert missing["reason"] == "agent_crashed" and "my-agent: command not found" in missing["detail"]
    assert lab.command("exit 1")["outcome"] == "fail"
    lab.env = provider.env
    assert lab.command("python -c 'import my_agent'", code=3)["reason"] == "agent_crashed"
    assert lab.command(f"{WRITE_42}; my-agent")["outcome"] == "pass"


def test_an_agent_that_no_experiment_names_is_told_how_to_get_a_lock(lab):
    lab.eval()
    mine = "from cohortlab.agents.command import Command\nclass Mine(Command):\n    packages = ('my-cli',)\n"
    lab.write({"mine.py": mine})
    assert "Name it in an experiment" in lab.refuses("run", "--agent", "mine:Mine", "--dry-run")


@slow
def test_a_run_that_cannot_join_its_cluster_leaves_no_empty_run(lab):
    lab.eval()
    said = lab.cli("run", "--command", WRITE_42, "--scheduler", "tls://127.0.0.1:1", code=2).stderr
    assert "DASK_DISTRIBUTED__COMM__TLS__CA_FILE" in said and list(lab.root.glob("results/*")) == []


@slow
def test_a_resume_that_leaves_an_eval_out_keeps_what_was_spent_on_it(lab, provider):
    lab.proven_eval()
    lab.env, provider.respond = provider.env, lambda request: error(400, "malformed")
    provider.first(says)
    spent = lab.command(f"{ASK}; {ASK}", code=3)["cost_usd"]
    lab.write({"evals/demo/task/answer/main.py": "print(0)"})
    lab.cli("run", "--run", "r1", "--skip-existing", code=1)
    assert spent > 0 and lab.sql("SELECT reason, spent_usd FROM trials") == [
        {"reason": "canary_failed", "spent_usd": spent}
    ]


@slow
def test_a_resume_gives_earlier_trials_todays_proof_when_names_differ_only_in_case(lab):
    lab.eval()
    lab.suite("[contexts.Cold]")
    lab.cli("run", "--run", "r", "--command", WRITE_42, "--context", "cold,Cold", "--reps", 1)
    assert lab.sql("SELECT proven FROM trials") == [{"proven": False}] * 2
    lab.proven_eval()
    lab.cli("run", "--run", "r", "--skip-existing")
    assert lab.sql("SELECT proven FROM trials") == [{"proven": True}] * 2
