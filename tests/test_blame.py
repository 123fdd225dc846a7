"""Who is to blame decides the outcome: the work's fault is a fail, and another's never is."""

import signal
import threading
import time

import pytest

from labs import ASK, WRITE_42, checks, until
from provider import Reply, error, says

pytestmark = pytest.mark.slow


def outcomes(lab, works, *args, code=0):
    """Each is an eval's name, and the shell line that its agent runs."""
    trials = lab.run("--command", "bash", "--reps", 1, *args, code=code)
    assert {trial["eval"] for trial in trials} == set(works)
    return {trial["eval"]: trial for trial in trials}


def tweak(lab, code):
    lab.write({"tweaks/sitecustomize.py": code})
    lab.env |= {"PYTHONPATH": str(lab.root / "tweaks")}


def test_right_work_passes_whatever_else_it_leaves_and_wherever_it_puts_it(lab):
    replaces_the_data = """
        @functional
        def reads_new_data(work):
            work.run("rm -rf old").check()
            work.place("withheld")
            work.write("data/more", "2")
            assert work.run("cat data/number data/more").check().stdout == "42"
    """
    reads_it_all = """
        has_the_last_row = file_contains("out.csv", "the end")

        @functional
        def is_whole(work):
            assert len(work.read("out.csv")) == len(work.run("cat out.csv").stdout) > 40 * 10**6
    """
    is_configured = """
        @functional
        def has_its_settings(work):
            assert work.run("cat ~/.acmerc ~/.config/acme/a.toml ~/.acme/config.toml").check().stdout == "1\\n2\\n3\\n"

        @functional
        def has_no_data_cache_or_context(work):
            assert work.run("ls -d ~/.acme/db ~/.cache/x ~/.claude ~/.cohortlab ~/.store").stdout == ""
    """
    runs = "uses_it = contains('print(42)')\n@functional\ndef runs(work):\n    work.run('python {}').check()\n"
    home = "cd; mkdir -p .config/acme .acme .cache; echo 1 > .acmerc; echo 2 > .config/acme/a.toml; echo x > .store"
    works = {
        "read_only": (replaces_the_data, "mkdir -p data old/deep; touch data/number old/deep/f; chmod -R a-w ."),
        "dead_link": (replaces_the_data, "ln -s /nowhere data"),
        "closed_link": (replaces_the_data, "ln -s /etc data"),
        "tried_out": ("@functional\ndef is_empty(work):\n    work.run('! cat ~/.todo').check()", "echo a > ~/.todo"),
        "link_chain": (
            runs.format("main.py").partition("\n")[2],
            "mkdir /tmp/v1; touch /tmp/v1/a.py; ln -s v1 /tmp/now; ln -s /tmp/now/a.py main.py",
        ),
        "hard_link": (
            "a = file_contains('a.py', '42')\nb = file_contains('b.py', '42')",
            "echo 42 > a.py; ln a.py b.py",
        ),
        "soft_link": ("a = file_contains('main.py', '42')", "echo 42 > real.py; ln -s real.py main.py"),
        "link_out": (runs.format("main.py"), "echo 'print(42)' > /tmp/real.py; ln -s /tmp/real.py main.py"),
        "big_csv": (
            reads_it_all,
            "(yes 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15 | head -c 41000000; echo the end) > out.csv",
        ),
        "much_data": (
            runs.format("main.py"),
            f"{WRITE_42}; yes $(seq 99) | head -c 40000000 | split -b 1M - --additional-suffix=.csv",
        ),
        "dist": (runs.format("dist/main.py") + "there = file_exists('dist/*.py')", "mkdir dist; cd dist; " + WRITE_42),
        "copy": ("there = file_exists('app.ini')\nsays = file_contains('app.ini', 'port')", "cp example.ini app.ini"),
        "home": (is_configured, f"{home}; echo 3 > .acme/config.toml; printf '\\0' > .acme/db; echo x > .cache/x"),
    }
    lab.suite('fresh = ["/home/agent/.store"]')
    lab.skill()
    for name, (grader, work) in works.items():
        lab.eval(name, grader, work, {"withheld/data/number": "4", "local/example.ini": "port = 80"})
    trials = outcomes(lab, works, "--context", "skill")
    assert {name: trial["checks"] for name, trial in trials.items() if trial["outcome"] != "pass"} == {}


def test_work_that_leaves_a_very_deep_tree_fails(lab):
    lab.eval()
    deep = 'python -c \'import os\nfor _ in range(300): os.mkdir("d" * 20); os.chdir("d" * 20)\''
    trial = lab.command(f"{WRITE_42}; {deep}")
    assert trial["outcome"] == "fail" and "a path of more than" in trial["detail"]


def test_a_400_that_the_agents_own_content_earned_is_graded(lab, provider):
    refusals = {
        "image": error(400, "messages.2.content.0.image.source.base64: image exceeds 5 MB maximum"),
        "policy": error(400, "Invalid prompt: your prompt was flagged", code="invalid_prompt"),
        "setting": error(400, "max_tokens is too large. See our documentation."),
        "protocol": error(400, "messages.1.content.0: Invalid `signature` in `thinking` block"),
    }
    for name in refusals:
        lab.eval(name, prompt=f"{ASK}; {ASK} -H 'x-case: {name}'; exit 1")
    lab.env, provider.respond = (
        provider.env,
        lambda request: refusals.get(request.headers.get("x-case")) or says(request),
    )
    trials = outcomes(lab, refusals, code=3)
    assert {name: (trial["outcome"], trial["reason"]) for name, trial in trials.items()} == {
        "image": ("fail", None),
        "policy": ("fail", None),
        "setting": ("infra_error", "provider_rejected"),
        "protocol": ("infra_error", "provider_rejected"),
    }


def test_a_provider_that_hangs_fails_no_work(lab, provider):
    released, asked = threading.Event(), set()

    def pings():
        while not released.wait(0.2):
            yield b'event: ping\ndata: {"type": "ping"}\n\n'

    def respond(request):
        if (case := request.headers.get("x-case")) and case not in asked:
            asked.add(case)
            if case == "pings":
                return Reply(pings(), stream=True)
            released.wait(8 if case == "recovers" else 120)
        return says(request)

    works = {
        "recovers": f"sleep 3; {ASK} -H 'x-case: recovers'; {WRITE_42}",
        "only_pings": f"{ASK}; {ASK} -H 'x-case: pings'; {WRITE_42}",
        "is_given_up_on": f"{ASK}; {ASK} -H 'x-case: given up' --max-time 3 && {WRITE_42}; true",
    }
    for name, work in works.items():
        lab.eval(name, prompt=work)
    lab.env, provider.respond = provider.env, respond
    tweak(lab, "import cohortlab.gateway.faults as faults\nfaults.GAVE_UP_S /= 5")
    trials = outcomes(lab, works, "--timeout", 7)
    released.set()
    assert [trial["outcome"] for trial in trials.values()] == ["pass"] * 3
    assert [each["reason"] for each in trials["is_given_up_on"]["earlier_attempts"]] == ["provider_down"]


def test_a_missing_program_is_no_score_behind_a_pipe_or_a_redirect(lab):
    lines = {
        "pipe": "my-agent | tee log.txt",
        "redirect": "my-agent > main.py 2>&1",
        "path": "cat > prompt.txt; ./bin/my-agent prompt.txt 2>/dev/null | cat; echo done",
        "subshell": "(./my-agent | cat) > out.log; true",
        "inner_shell": 'trap "" EXIT; echo {} > settings.json; bash -c "my-agent | cat"',
        "wrapped": "(timeout 60 my-agent 2>&1 | tee agent.log) && echo $(my-agent)",
    }
    lab.eval()
    lab.suite("".join(f"[experiments.{name}]\nagent = 'command'\ncommand = '{line}'\n" for name, line in lines.items()))
    trials = lab.run("--reps", 1, code=3)
    assert {trial["experiment"]: trial["reason"] for trial in trials} == dict.fromkeys(lines, "agent_crashed")


def test_a_timeout_counts_only_once_it_has_happened_again(lab):
    grader = """
        @functional
        def ends(work):
            tries = work.eval_dir.parents[2] / f"{work.eval_dir.name}.tries"
            is_first = not tries.exists()
            tries.open("a").write("x")
            %s
    """
    bodies = {
        "passing": 'work.run("sleep 999" if is_first else "true", timeout=1 if is_first else 120)',
        "inside": 'work.run("timeout 0.1 sleep 9" if is_first else "true").check()',
        "own": "if is_first: raise TimeoutError('never reported healthy')",
        "lasting": 'work.run("sleep 999", timeout=0.2)',
        "none": "assert False",
    }
    for name, body in bodies.items():
        lab.eval(name, grader % body, "true")
    trials = outcomes(lab, bodies)
    assert {
        name: (trial["outcome"], len((lab.root / f"{name}.tries").read_text())) for name, trial in trials.items()
    } == {
        **dict.fromkeys(("passing", "inside", "own"), ("pass", 2)),
        "lasting": ("fail", 2),
        "none": ("fail", 1),
    }


def test_a_timeout_that_an_overloaded_host_may_have_caused_is_no_score(lab):
    lab.eval(grader="@functional\ndef starts(work):\n    raise TimeoutError('never reported healthy')")
    overloaded = """
        from cohortlab.grading.workplace import Workplace

        async def slowdown(self, cpus):
            return 10

        Workplace.slowdown = slowdown
    """
    tweak(lab, overloaded)
    assert lab.command("true", code=3)["reason"] == "host_overloaded"


def test_a_suspended_harness_fails_no_right_work(lab, provider):
    grader = """
        import pathlib

        @functional
        def prints_42(work):
            pathlib.Path("grading").touch()
            assert work.run("sleep 1; python main.py", timeout=4).stdout == "42\\n"
    """
    lab.eval(grader=grader)
    lab.env = provider.env
    work = f"{ASK}; {ASK}; {ASK}; sleep 1; {WRITE_42}"
    with lab.start("run", "--run", "r", "--command", work, "--reps", 1, "--timeout", 5) as process:
        for moment in (lambda: provider.requests, (lab.root / "grading").exists):
            until(moment)
            process.send_signal(signal.SIGSTOP)
            time.sleep(5)
            process.send_signal(signal.SIGCONT)
        process.communicate()
    (trial,) = lab.results("r")["trials"]
    assert (checks(trial), trial["stopped_by"]) == ({"prints_42": True}, None)
