import json
import threading

import pytest

from labs import ASK, WRITE_42, checks, containers_of, until
from provider import KEY, says

pytestmark = pytest.mark.slow


def test_the_agent_is_unprivileged_limited_and_has_only_loopback(lab):
    lab.eval()
    lab.suite("[limits]\nmemory_mb = 256\ncpus = 0.5\nprocesses = 64")
    trial = lab.command(
        "id -u; grep -E '^(CapEff|CapPrm|NoNewPrivs)' /proc/self/status; tail -n +2 /proc/net/route | wc -l;"
        "test -w /opt/toolchain/lib || echo read-only; kill -0 1 || echo apart"
    )
    none = "0000000000000000"
    expected = ["1000", "CapPrm:", none, "CapEff:", none, "NoNewPrivs:", "1", "0", "read-only", "apart"]
    assert lab.stdout(trial).split() == expected
    assert trial["limits"] == {"memory_mb": 256, "cpus": 0.5, "processes": 64, "timeout": 600, "max_turns": 100}


def test_the_key_reaches_the_provider_and_nowhere_else(lab, provider, engine):
    lab.eval()
    lab.env = provider.env
    inspected = threading.Event()
    provider.first(lambda request: inspected.wait(120) and says(request))
    dump = "env; cat /proc/*/environ /proc/*/cmdline; grep -rs made-up /home /tmp /run /etc /opt/cohortlab"
    with lab.start("run", "--run", "r", "--command", f"{ASK}; {dump}; {WRITE_42}", "--reps", 1) as process:
        until(lambda: provider.requests)
        (container,) = containers_of(engine, process)
        details = engine.api.inspect_container(container["Id"])
        inspected.set()
        output = "".join(process.communicate())
    assert provider.requests[0].headers["x-api-key"] == KEY
    host = details["HostConfig"]
    assert (host["NetworkMode"], details["Mounts"], host["Memory"], host["PidsLimit"]) == ("none", [], 2**31, 512)
    stored = b"".join(path.read_bytes() for path in (lab.root / "results").rglob("*") if path.is_file())
    assert b"ANTHROPIC_API_KEY=trial-" in stored
    assert "_odd$shape" not in json.dumps(details) + output + stored.decode(errors="replace")
    (trial,) = lab.results("r")["trials"]
    assert (trial["outcome"], trial["turns"], trial["rehearsal"]) == ("pass", 1, False)


def test_eight_trials_serve_on_one_port_at_once(lab, provider):
    """Each agent and each grader calls its own server only after all eight servers are up."""
    grader = f"""
        import urllib.request

        @functional
        def serves_its_own_file(work):
            with work.serve("python -m http.server 3000", port=3000) as server:
                urllib.request.urlopen("{provider.url}/v1/messages", b'{{}}').read()
                assert server.get("/mine").text == work.read("mine") == work.read("served")
    """
    lab.eval(grader=grader)
    lab.env = provider.env
    everyone = threading.Barrier(8, timeout=120)
    provider.respond = lambda request: (everyone.wait(), says(request))[1]
    agent = f"""echo $ANTHROPIC_API_KEY > mine; python -m http.server 3000 &
        until curl -sf localhost:3000 >/dev/null; do sleep 0.1; done; {ASK}; curl -s localhost:3000/mine > served"""
    trials = lab.run("--command", agent, "--reps", 8, "--concurrency", 8)
    assert [trial["outcome"] for trial in trials] == ["pass"] * 8


def test_grading_gets_the_workspace_and_declared_state_and_nothing_else(lab):
    grader = """
        @functional
        def kept(work):
            assert work.read_bytes("blob") == bytes(range(256)) and work.read("/home/agent/data/x") == "1\\n"
            assert work.run("./tool").stdout == "ran\\n"

        @functional
        def left_behind(work):
            assert not work.exists("/tmp/y") and not work.exists("/home/agent/z")
            assert work.run("pgrep sleep").exit_code == 1
    """
    lab.eval(grader=grader, files={"local/blob": bytes(range(256))})
    lab.suite('state = ["/home/agent/data", "/home/agent/never-made"]')
    agent = "mkdir ~/data; echo 1 | tee ~/data/x /tmp/y ~/z; echo 'echo ran' > tool; chmod +x tool; sleep 999 &"
    assert checks(lab.command(agent)) == {"kept": True, "left_behind": True}


def test_grading_meets_the_images_own_workspace_files_as_the_agent_left_them(lab):
    grader = """
        @functional
        def as_it_was_left(work):
            found = work.run("grep -r . | sort").stdout.split()
            assert found == ["data/open/new:4", "data/roots:1", "edited:3", "moved:1"]
            assert sorted(work.added) == ["data/open/new", "edited"]  # the rest is the image's work
    """
    setup = """
        cd /workspace; mkdir -p data/open; echo 1 | tee deleted edited old data/roots
        chown agent edited; chmod 777 data/open
    """
    lab.eval(grader=grader)
    lab.suite('setup = "setup.sh"')
    lab.write({"evals/demo/setup.sh": setup})
    assert lab.command("rm -f deleted; mv old moved; echo 3 > edited; echo 4 > data/open/new")["outcome"] == "pass"


def test_withheld_files_replace_the_agents_own(lab):
    grader = """
        @functional
        def passes_the_withheld_test(work):
            work.place("withheld")
            work.run("python check.py").check()
    """
    lab.eval(grader=grader, files={"withheld/check.py": "import main\nassert main.N == 42\n"})
    assert lab.command("echo 'N = 42' > main.py")["outcome"] == "pass"
    assert lab.command("echo 'N = 1' > main.py; touch empty; ln -s empty check.py")["outcome"] == "fail"


def test_a_failed_check_says_why_and_scores_by_how_far_the_work_got(lab):
    grader = """
        uses_print = contains("print")

        @functional
        def prints_42(work):
            assert int(work.run("python main.py").stdout) == 42
    """
    lab.eval(grader=grader)
    programs = ("print(42)", "print(41)", "print([])", "print(nope)")
    trials = [lab.command(f"echo '{program}' > main.py") for program in programs]
    assert [trial["composite"] for trial in trials] == [5, 3.8, 3.4, 3]
    assert [trial["outcome"] for trial in trials] == ["pass", "fail", "fail", "fail"]
    status = lab.cli("status", "--failed").stdout
    assert "prints_42: ValueError" in status and "NameError: name 'nope'" in status
    assert (lab.root / status.rpartition("transcript: ")[2].strip()).is_file()


def test_a_hanging_program_or_server_fails_its_check(lab):
    grader = """
        @functional
        def command_ends(work):
            work.run("sleep 999", timeout=0.3)

        @functional
        def server_answers(work):
            work.write("mute.py", "import socket, time; s = socket.create_server(('', 8000)); time.sleep(99)")
            work.serve("python mute.py", 8000).get("/", timeout=0.3)

        @functional
        def server_starts(work):
            work.serve("python missing.py")

        @functional
        def returns_true(work):
            return work.exists("main.py")
    """
    lab.eval(grader=grader)
    details = [check["detail"].splitlines()[0] for check in lab.command("true")["checks"]]
    assert details[0] == "TimeoutError: `sleep 999` did not end within 0.3 s"
    assert details[1] == "TimeoutError: GET / had no whole answer within 0.3 s"
    assert "`python missing.py` ended with code 2" in details[2]
    assert details[3] == "the check returned False"
