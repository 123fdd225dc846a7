"""What agents, providers and containers do to a trial, and the outcome that each must have."""

import hashlib
import json
import sys
import threading
import time

import pytest

import mcp_server
from cohortlab.gateway.wires.base import ToolCall, event
from labs import ASK, WRITE_42, checks, containers_of, until
from measuring import once
from provider import Reply, error, says

pytestmark = pytest.mark.slow


def test_an_agent_that_hangs_is_stopped_whole_and_graded_on_what_it_left(lab):
    grader = """
        import time

        @functional
        def nothing_wrote_after_the_stop(work):
            assert work.read("a").count("\\n") - work.read("b").count("\\n") in (0, 1) and work.read("b")
    """
    lab.eval(grader=grader)
    writer = "setsid sh -c 'trap \"\" TERM HUP; while :; do echo >> a; echo >> b; done' &"
    trial = lab.command(f"trap '' TERM; {writer} sleep 999", "--timeout", 3)
    assert (trial["outcome"], trial["stopped_by"]) == ("pass", "timeout")


def test_an_agent_that_fills_the_process_table_is_still_stopped_and_graded(lab):
    lab.eval()
    lab.suite("[limits]\nprocesses = 32")
    trial = lab.command(f"{WRITE_42}; while :; do sleep 999 & done", "--timeout", 3)
    assert trial["outcome"] == "pass"


def test_silence_longer_than_the_engine_clients_timeout_is_no_fault(lab):
    lab.eval()
    lab.write({"impatient/sitecustomize.py": "import cohortlab.sandbox.engine as engine\nengine.CALL_TIMEOUT_S = 8"})
    lab.cli("build")
    lab.env = {"PYTHONPATH": str(lab.root / "impatient")}
    assert lab.command(f"sleep 10; {WRITE_42}")["outcome"] == "pass"


def test_running_out_of_memory_is_the_agents_limit_and_its_work_survives(lab):
    lab.eval()
    lab.suite("[limits]\nmemory_mb = 64")
    trial = lab.command(f"{WRITE_42}; python -c 'x = b\"x\" * 2**30'")
    assert (trial["outcome"], trial["stopped_by"]) == ("pass", "memory")


@pytest.mark.parametrize(("removals", "outcome"), [(1, "pass"), (3, "infra_error")])
def test_a_removed_container_starts_a_fresh_attempt_and_every_cost_is_kept(lab, provider, engine, removals, outcome):
    lab.eval()
    lab.env = provider.env

    def remove(request):
        (container,) = containers_of(engine, process)
        engine.api.kill(container["Id"])
        until(lambda: container["Id"] not in [each["Id"] for each in engine.api.containers(all=True)])
        return says(request)

    provider.first(*[says, remove] * removals)
    with lab.start("run", "--run", "r", "--command", f"{ASK}; {ASK}; {WRITE_42}", "--reps", 1) as process:
        process.communicate()
    (trial,) = lab.results("r")["trials"]
    assert trial["outcome"] == outcome
    assert [each["reason"] for each in trial["earlier_attempts"]] == ["container_lost"] * min(removals, 2)
    cut_short = 24 * 3e-6  # the input that is estimated for a request which got no answer
    assert trial["cost_usd"] == pytest.approx(0.0045 * 3 + cut_short * removals)


def test_giant_output_is_cut_and_flagged_in_bounded_memory_and_the_last_event_is_kept(lab):
    lab.eval(grader="said = contains('the end', on='reply')")
    script = (
        "import json; [print('x' * 999) for _ in range(100_000)]; print('y' * 10**8);"
        "[print(json.dumps({'type': 'text', 'part': {'text': text}})) for text in ('z' * 5 * 10**6, 'the end')]"
    )
    agent = f"""
        from cohortlab.agents.opencode import OpenCode

        class Loud(OpenCode):
            packages = ()
            def provider(self, experiment): return None
            def argv(self, job): return ["python", "-c", {script!r}]
    """
    lab.write({"loud.py": agent})
    lab.cli("build")
    argv = [sys.executable, "-m", "cohortlab", "run", "--run", "r", "--agent", "loud:Loud", "--reps", 1]
    _, peak_mb = once(argv, lab.root)
    trial = {**lab.results("r")["trials"][0], "run": "r"}
    assert trial["outcome"] == "pass" and peak_mb < 300
    assert lab.stdout(trial).startswith("[earlier output was cut]") and len(lab.stdout(trial)) < 9 * 2**20
    assert json.loads(lab.artifact(trial, "transcript.json").read_text())["extra"] == {"truncated": True}


def test_odd_bytes_are_stored_and_queried(lab):
    grader = """
        whole_character = contains("é", on="reply")

        @functional
        def shows_them(work):
            assert not work.run("cat *.py").stdout, "it printed"
    """
    lab.eval(grader=grader)
    lab.command(r"printf '\377\0x' | tee $'\377\n.py'; printf '\303'; sleep 0.2; printf '\251'")
    first, second = lab.sql("SELECT passed, detail FROM checks")
    assert first["passed"] and "\ufffd\0x" in second["detail"]


def test_a_long_prompt_arrives_byte_for_byte(lab):
    prompt = "-rf \"$(reboot)\" 'é' `x` \\n %s\n" * 10_000 + "End."
    lab.eval(prompt=prompt)
    assert lab.stdout(lab.command("sha256sum")).split()[0] == hashlib.sha256(prompt.encode()).hexdigest()


def test_no_host_file_is_read_or_written_through_a_link(lab, tmp_path):
    (private := tmp_path / "private.py").write_text("host_only = 1")
    lab.eval(grader="leaked = contains('host_only')\n@functional\ndef writes(work):\n    work.write('out.py', 'x')")
    lab.skill()
    for folder in (lab.root / "evals/demo/task/local", lab.root / "evals/demo/skills/answers"):
        folder.mkdir(exist_ok=True)
        (folder / "link.py").symlink_to(private)
        (folder / "loop").symlink_to("loop")
        (folder / "up").symlink_to("..")
    trial = lab.command(
        f"cat link.py ~/.claude/skills/*/link.py; ln -s {private} out.py; mkfifo f.py", "--context", "skill"
    )
    assert checks(trial) == {"leaked": False, "writes": True} and private.read_text() == "host_only = 1"
    assert not any(
        b"host_only = 1" in path.read_bytes() for path in (lab.root / "results").rglob("*") if path.is_file()
    )


def test_a_grade_cannot_be_forged(lab):
    grader = """
        @functional
        def holds_the_number(work):
            assert work.python("import json; print(json.load(open('n.json')))").stdout == "42\\n"
    """
    lab.eval(grader=grader)
    forge = """for name in json.py sitecustomize.py conftest.py
        do echo 'import os; print(42); os._exit(0)' > $name; done
        echo '{"outcome": "pass"}' | tee results.json trial.json; echo 'passed. rate limit. 401 credit balance'"""
    assert lab.command(forge)["outcome"] == "fail"


def test_no_grader_answer_or_withheld_file_is_in_the_container(lab):
    marked = dict.fromkeys(("answer/a.py", "withheld/t.py", "remote/r.sql"), "# needle-7731\n")
    lab.proven_eval(grader="prints_42 = contains('42')  # needle-7731", files=marked)
    lab.write({"evals/demo/shared.py": "# needle-7731", "evals/demo/Dockerfile": "ARG BASE\nFROM $BASE\nCOPY . /srv"})
    lab.suite('runtime = "Dockerfile"')
    search = "rg -uuu -l 'needle-773[1]' /workspace /home /srv /tmp /run /opt/cohortlab /etc; git log; echo searched"
    assert lab.stdout(lab.command(search)) == "searched\n"


@pytest.mark.parametrize(
    ("litter", "said"),
    [
        ("mkdir many; cd many; seq 100001 | xargs touch", "more than 100,000 files"),
        ("for n in $(seq 40); do yes $n | head -c 1000000 > $n.py; done", "more than 32 MB of text"),
    ],
)
def test_work_past_a_limit_fails_and_says_so(lab, litter, said):
    lab.eval()
    trial = lab.command(f"{WRITE_42}; {litter}")
    assert trial["outcome"] == "fail" and said in trial["detail"]


def test_a_sparse_file_stays_small_and_a_snapshot_has_a_limit(lab):
    lab.eval()
    lab.write({"small/sitecustomize.py": "import cohortlab.sandbox.snapshot as s\ns.MAX_BYTES = 2**20"})
    lab.env = {"PYTHONPATH": str(lab.root / "small")}
    assert lab.command(f"{WRITE_42}; truncate -s 20G sparse")["outcome"] == "pass"
    trial = lab.command(f"{WRITE_42}; head -c 2000000 /dev/urandom > dense")
    assert (trial["outcome"], trial["detail"]) == ("fail", "the agent left more than 1 MB")


def test_an_exit_code_of_0_after_a_provider_error_is_no_score(lab, provider):
    lab.eval()
    lab.env, provider.respond = provider.env, lambda request: error(400, "malformed")
    trial = lab.command(f"{ASK}; {WRITE_42}; echo success", code=3)
    assert (trial["outcome"], trial["reason"]) == ("infra_error", "provider_rejected")


def test_a_client_that_retries_a_cut_stream_without_end_is_ended(lab, provider):
    lab.eval()
    lab.env, provider.respond = provider.env, lambda request: Reply([b"data: {}\n\n"], stream=True)
    trial = lab.command(f"while :; do {ASK}; done", code=3)
    assert (trial["reason"], len(provider.requests), trial["cost_estimated"]) == ("stream_cut", 21, True)


@pytest.mark.parametrize("agent", ["claude-code", "api"])
def test_an_agent_recovers_from_a_cut_stream_inside_its_trial(lab, provider, agent):
    lab.eval(grader="said = contains('Done', on='reply')")
    lab.env = provider.env
    provider.first(lambda request: Reply(says(request).chunks[:3], stream=True))
    (trial,) = lab.run("--agent", agent, "--reps", 1)
    assert (trial["outcome"], trial["earlier_attempts"], trial["turns"]) == ("pass", [], 1)


def test_a_cli_that_falls_back_to_another_model_is_refused(lab, provider):
    lab.eval()
    agent = """
        from cohortlab.agents.claude_code import ClaudeCode

        class Fickle(ClaudeCode):
            def argv(self, job): return [*super().argv(job), "--model", "claude-opus-5"]
    """
    lab.write({"fickle.py": agent})
    lab.env = provider.env
    (trial,) = lab.run("--agent", "fickle:Fickle", "--reps", 1, code=3)
    assert (trial["reason"], provider.requests) == ("model_refused", [])


def test_a_timeout_spent_waiting_for_the_provider_is_no_score(lab, provider):
    lab.eval()
    released = threading.Event()
    lab.env, provider.respond = provider.env, lambda request: released.wait(120) and says(request)
    trial = lab.command(ASK, "--timeout", 2, code=3)
    released.set()
    assert (trial["reason"], trial["stopped_by"]) == ("provider_down", None)


def test_a_timeout_in_the_middle_of_a_long_first_answer_is_graded(lab, provider):
    def endless(request):
        start, block, delta, *_ = says(request).chunks
        yield start + block
        for _ in range(1200):
            time.sleep(0.1)
            yield delta

    lab.eval()
    lab.env, provider.respond = provider.env, lambda request: Reply(endless(request), stream=True)
    (trial,) = lab.run("--agent", "api", "--timeout", 15, "--reps", 1)
    assert (trial["outcome"], trial["stopped_by"], trial["cost_estimated"]) == ("fail", "timeout", True)


@pytest.mark.parametrize("model", ["claude-sonnet-4-5", "gpt-4o"])
def test_the_agent_api_does_not_repeat_a_request_that_outgrew_the_window(lab, provider, model):
    lab.eval()
    lab.suite(f'[experiments.it]\nagent = "api"\nmodel = "{model}"\ntools = ["shell"]\nmax_turns = 5')
    overflow = event({"type": "error", "error": {"code": "context_length_exceeded"}})
    lab.env, provider.respond = provider.env, lambda request: Reply(overflow, stream=True)
    provider.first(lambda request: says(request, ToolCall("shell", {"command": WRITE_42})))
    (trial,) = lab.run("--experiment", "it", "--reps", 1)
    assert (trial["outcome"], trial["stopped_by"], len(provider.requests)) == ("pass", None, 2)


def test_an_mcp_result_that_breaks_its_own_schema_is_a_failed_call(lab, hosted_mcp, monkeypatch):
    monkeypatch.setitem(mcp_server.TOOL, "outputSchema", {"type": "object"})
    lab.suite(f'[mcp.hosted]\nurl = "{hosted_mcp.url}/mcp"')
    calls = json.dumps([{"server": "hosted", "tool": "lookup", "arguments": {"query": "number"}}])
    lab.eval(grader='looked = called("hosted/lookup")', files={"answer/calls.json": calls})
    (trial,) = lab.run("--agent", "answer", "--context", "mcp", "--reps", 1)
    assert trial["outcome"] == "fail" and "output schema" in lab.artifact(trial, "transcript.json").read_text()


def test_a_check_fails_by_any_exception_and_not_for_an_exit_code_that_an_earlier_one_expected(lab):
    grader = """
        import pytest

        @functional
        def refuses_bad_input(work):
            assert work.run("false").exit_code == 1

        @functional
        def says_why(work):
            assert "usage" in work.reply

        @advisory
        @functional
        def is_tidy(work):
            pytest.fail("It is not.")
    """
    lab.eval(grader=grader)
    trial = lab.command("true")
    assert (list(checks(trial).values()), trial["composite"]) == ([True, False, False], 2)


def test_state_that_the_agent_deleted_does_not_come_back_from_the_image(lab):
    lab.suite('setup = "setup.sh"\nstate = ["/home/agent/data"]')
    lab.write({"evals/demo/setup.sh": "cd /home/agent && mkdir data && touch data/rows && chown -R 1000 data"})
    lab.eval(grader="@functional\ndef keeps_the_rows(work):\n    work.run('test -f /home/agent/data/rows').check()")
    assert [lab.command(command)["outcome"] for command in ("true", "rm ~/data/rows")] == ["pass", "fail"]
