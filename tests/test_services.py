import asyncio
import json
import signal
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from cohortlab.environments.layers import DEBIAN
from cohortlab.files import user_cache
from cohortlab.grading.graders import load_grader
from cohortlab.lab.folder import LabFolder
from cohortlab.lab.models import Limits, Service
from cohortlab.running.resources import default_concurrency
from cohortlab.sandbox.container import trial_container
from cohortlab.sandbox.sidecar import Sidecar
from labs import REPO, checks, containers_of, until

slow = pytest.mark.slow
SUITE = """
[services.notes]
command = "(setsid sleep 999 &); python server.py 5001"
ports = [5001]
seed = "cp /srv/remote/note note"
save = "cat note"
restore = "cat >> note"  # it only adds, as a plain SQL dump does
sql = '''python -c 'import json, sys; print(json.dumps([{"asked": sys.stdin.read(), "note": open("note").read()}]))' '''
always = true

[services.extra]
command = "echo $EVAL_MODE $COHORTLAB_PHASE > note; python server.py 5002"
ready = "curl -sf localhost:5002"

[mcp.local]
command = "python server.py"
"""
MODES = '[modes.local]\nwhen = [{ has = "local" }]\n[modes.tools]\nmcp = ["local"]\nreach = [5002]\n'
GRADER = """
    @seeded
    def note_before(work):
        return work.http(5001).get("/").text

    @functional
    def changed_the_note(work):
        assert (note_before(work), work.http(5001).get("/").text) == ("seeded", "changed")

    @functional
    def takes_sql(work):
        for query in ("it's $(plain)", "é" * 100_000):
            assert work.sql(query)[0]["asked"] == query
"""
CHANGE = "curl -s localhost:5001 -d changed"


@pytest.fixture
def notes(lab):
    lab.suite(SUITE + MODES)
    lab.server()
    server = (REPO / "tests/note_service.py").read_bytes()
    lab.write({"notes/server.py": server, "extra/server.py": server}, "evals/demo/services")
    lab.eval(grader=GRADER, files={"remote/note": "seeded", "local/.keep": ""})
    return lab


@slow
def test_a_service_is_seeded_saved_and_restored_and_is_apart_from_the_agent(notes):
    look = "curl -s localhost:5001 localhost:5002; pkill -9 -f 'server.py 500[1]'; ls /srv/remote /srv/service"
    trial = notes.command(f"{look} 2>/dev/null; {CHANGE}")
    assert notes.stdout(trial) == "seededlocal agent\nchanged"
    assert checks(trial) == {"changed_the_note": True, "takes_sql": True}
    notes.write({"evals/demo/task/remote/note": "edited since"})
    notes.cli("regrade", trial["run"], "--run", "again")
    assert notes.results("again")["trials"][0]["outcome"] == "pass"


@slow
def test_an_eval_picks_its_services(notes):
    notes.write({"evals/demo/task/PROMPT.md": "---\nservices: []\n---\nGo."})
    trial = notes.command("curl -s localhost:5001; curl -s localhost:5002 || echo ' and no other'")
    assert (notes.stdout(trial), trial["outcome"]) == ("seeded and no other\n", "fail")


@slow
def test_a_mode_can_hide_ports_and_an_answer_can_act_through_its_server(notes):
    calls = json.dumps([{"server": "local", "tool": "lookup", "arguments": {"query": "x"}}])
    notes.eval("tool", grader="used = called('local/lookup')", files={"remote/note": "", "answer/calls.json": calls})
    trial = notes.command("curl -s localhost:5002; curl -s localhost:5001; echo $?", "--eval", "tool")
    assert (notes.stdout(trial), trial["frontmatter"]) == ("tools agent\n7\n", {"mode": ["tools"]})
    notes.cli("canary", "--eval", "tool")


@slow
def test_a_service_that_fails_to_boot_is_retried_and_is_no_score(lab):
    lab.eval()
    lab.suite('[services.db]\ncommand = "echo no room for it; exit 3"\nready = "false"')
    trial = lab.command("true", code=3)
    assert (trial["reason"], len(trial["earlier_attempts"])) == ("service_failed", 2)
    assert trial["detail"] == "the service 'db' could not start: no room for it"


@slow
def test_work_that_crashes_its_service_fails_and_earns_no_second_attempt(lab):
    lab.eval()
    serve = "python -c 'import socket; s = socket.create_server((\\\"\\\", 5001)); s.accept(); s.accept(); exit(9)'"
    lab.suite(f'[services.db]\ncommand = "{serve}"\nports = [5001]')
    trial = lab.command("curl -s localhost:5001; until pgrep -f 'sleep 214748364[6]'; do sleep 0.1; done")
    assert (trial["outcome"], trial["earlier_attempts"]) == ("fail", []) and "broke a service" in trial["detail"]


@slow
def test_a_service_that_fails_is_the_works_fault_only_if_it_lasts_without_the_work(lab):
    services = """
        limits.memory_mb = 128
        [services.crashed_in_grading]
        command = "python -c 'import socket; s = socket.create_server((str(), 5001)); s.accept(); s.accept(); exit(9)'"
        ports = [5001]
        [services.unrestorable]
        command = "python server.py 5002"
        ports = [5002]
        save = "cat note || true"
        restore = "! grep poison"
        [services.unsavable]
        command = "sleep 999"
        save = "false"
        restore = "true"
        [services.flooded]
        command = "python -c 'import socket; s = socket.create_server((str(), 5004)); s.accept(); s.accept(); bytes(1) * 2**30'"
        ports = [5004]
        [services.killed]
        command = "python -c 'import os, socket; s = socket.create_server((str(), 5003)); s.accept(); s.accept(); os.kill(os.getpid(), 9)'"
        ports = [5003]
    """  # noqa: E501
    lab.suite(services)
    lab.write({"evals/demo/services/unrestorable/server.py": (REPO / "tests/note_service.py").read_bytes()})
    crash = "curl -s localhost:{}; until pgrep -f 'sleep 214748364[6]'; do sleep 0.1; done"
    works = {
        "crashed_in_grading": f'echo "{crash.format(5001)}" > app.sh',
        "unrestorable": "curl -s localhost:5002 -d poison; touch app.sh",
        "unsavable": "touch app.sh",
        "flooded": f"{crash.format(5004)}; touch app.sh",
        "killed": f"{crash.format(5003)}; touch app.sh",
    }
    for name, work in works.items():
        grader = "@functional\ndef runs(work):\n    work.run('bash app.sh')"
        lab.eval(name, grader, prompt=f"---\nservices: [{name}]\n---\n{work}")
    trials = {each["eval"]: each for each in lab.run("--command", "bash", "--reps", 1, code=3)}
    assert {name: (each["outcome"], each["reason"]) for name, each in trials.items()} == {
        "crashed_in_grading": ("fail", None),
        "unrestorable": ("fail", None),
        "flooded": ("fail", None),
        "unsavable": ("infra_error", "service_lost"),
        "killed": ("infra_error", "service_lost"),
    }


@slow
def test_a_seed_that_only_loads_remote_does_not_run_without_one(notes):
    notes.suite(SUITE.replace('save = "cat note"', 'save = "cat note || true"'))
    notes.eval("bare", "said = contains('and nothing', on='reply')", "Go.", {"local/.keep": ""})
    trial = notes.command("curl -s localhost:5001; echo and nothing", "--eval", "bare")
    assert (trial["outcome"], notes.stdout(trial)) == ("pass", "and nothing\n")


@slow
def test_a_service_can_have_an_image_of_its_own(lab, engine):
    lab.eval(grader="@functional\ndef ran(work):\n    assert work.service('db').run('cat made').stdout == '2000\\n'")
    lab.cli("build")  # the base image stands in for one from a registry
    lab.suite(f'[services.db]\nimage = "{DEBIAN.tag}"\ncommand = "id -u > made"\nready = "test -s made"')
    trial = lab.command("true")
    assert trial["outcome"] == "pass" and trial["settings"]["service:db"] in engine.image_id(DEBIAN.tag)


@slow
def test_a_service_has_the_suites_limits_and_none_of_the_hosts_docker_settings(lab, engine, tmp_path):
    proxies = {"proxies": {"default": {"httpProxy": "http://me:hunter2@127.0.0.1:9"}}}
    elsewhere = f"tc.host=unix://{tmp_path}/another-engine.sock"
    lab.write({".docker/config.json": json.dumps(proxies), ".testcontainers.properties": elsewhere}, tmp_path)
    address = engine.address.geturl().replace("http+unix:", "unix://")
    lab.env = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(user_cache().parent), "DOCKER_HOST": address}
    lab.suite('limits = { memory_mb = 256, cpus = 0.5, processes = 64 }\nservices.db.command = "sleep 999"')
    lab.eval()
    with lab.start("run", "--command", "sleep 999", "--reps", 1) as process:
        try:
            until(lambda: process.poll() is not None or len(containers_of(engine, process)) == 2)
            assert process.poll() is None, process.stderr.read()
            both = [engine.api.inspect_container(each["Id"]) for each in containers_of(engine, process)]
        finally:
            process.terminate()
    keys = ("Memory", "MemorySwap", "CpuQuota", "PidsLimit", "CapDrop", "SecurityOpt", "AutoRemove")
    held = [2**28, 2**28, 50_000, 64, ["ALL"], ["no-new-privileges"], True]
    assert [[each["HostConfig"][key] for key in keys] for each in both] == [held, held]
    assert "hunter2" not in json.dumps(both)


@slow
def test_a_service_stays_on_the_trials_loopback_when_the_harness_is_itself_in_a_container(lab):
    grader = """
        from testcontainers.core.docker_client import DockerClient

        DockerClient.find_host_network = lambda self: "none"  # stands in for the network of the harness's container
        any = contains("x")
    """
    lab.eval(grader=grader)
    lab.suite('[services.db]\ncommand = "python -m http.server 5001"\nready = "curl -sf localhost:5001"')
    assert lab.stdout(lab.command("curl -so /dev/null localhost:5001; echo $?")) == "0\n"


@slow
def test_sigkill_ends_the_sidecars_too_and_spares_another_run(notes, engine):
    def running(containers):
        return engine.api.containers(filters={"id": [each["Id"] for each in containers]})

    args = ("run", "--command", "sleep 999", "--reps", 1)
    with notes.start(*args) as killed, notes.start(*args) as spared:
        try:
            until(lambda: len(containers_of(engine, killed)) == len(containers_of(engine, spared)) == 3)
            doomed, others = containers_of(engine, killed), containers_of(engine, spared)
            killed.kill()
            until(lambda: not running(doomed))
            assert len(running(others)) == 3
        finally:
            killed.kill()
            spared.send_signal(signal.SIGTERM)
    assert not running(others)


def test_the_plan_leaves_out_twin_contexts_and_evals_that_an_experiment_does_not_take(notes):
    notes.eval("tool")
    notes.suite(SUITE + MODES + '[experiments.all]\n[experiments.remote]\nwhere = { mode = "tools" }')
    plan = json.loads(notes.cli("run", "--dry-run", "--json", "--context", "mcp,cold").stdout)
    cells = {(cell["eval"], cell["experiment"], cell["context"]) for cell in plan["cells"]}
    assert cells == {
        ("task", "all", "mcp"),
        ("task", "all", "cold"),
        ("tool", "all", "cold"),
        ("tool", "remote", "cold"),
    }
    assert len(plan["skipped"]) == 2


@pytest.mark.parametrize(
    ("evals", "phase", "cpus", "expected"),
    [
        (["bare"], "agent", 16, 6),  # 24 GB of the 30, at 2 GB for each of two containers
        (["bare"], "agent", 2, 4),
        (["task"], "agent", 16, 4),
        (["bare", "tool"], "agent", 16, 3),  # its services are behind a fourth
        (["tool"], "grading", 16, 4),
    ],
)
def test_default_concurrency_counts_the_memory_of_all_of_a_trials_containers(notes, evals, phase, cpus, expected):
    notes.eval("bare", prompt="---\nservices: []\n---\nGo.", files={"local/.keep": ""})
    notes.eval("tool")
    suite = LabFolder(notes.root).suite("demo")
    graders = [load_grader(suite, found) for found in suite.evals if found.id in evals]
    engine = SimpleNamespace(info={"MemTotal": 30 * 2**30, "NCPU": cpus})
    assert default_concurrency(engine, graders, phase) == expected


def test_asking_for_a_working_docker_is_a_clear_error(lab):
    lab.eval()
    lab.suite('[experiments.x]\ndocker = "available"')
    assert "cannot have a working Docker" in lab.refuses("run", "--dry-run")


@slow
def test_an_evals_version_beats_the_experiments_channel_and_both_are_recorded(lab):
    suite = """
        packages = { npm = ["ms@2.0.0"], python = ["six"] }
        frontmatter.version = { overrides = "npm:ms" }
        [experiments.x]
        agent = "command"
        packages = { "npm:ms" = "stable", "python:six" = "1.16.0" }
        path = ["/opt/x"]
    """
    lab.suite(suite)
    lab.eval("channel")
    lab.eval("own", prompt="---\nversion: 2.1.1\n---\nGo.")
    lab.cli("lock", "2026w39", "--suite", "demo")
    trials = lab.run("--command", 'echo "$PATH"', "--reps", 1)
    query = "SELECT eval, list(version ORDER BY name) AS v FROM trials JOIN packages USING (env_id)"
    versions = {row["eval"]: row["v"] for row in lab.sql(f"{query} WHERE name IN ('ms', 'six') GROUP BY eval")}
    assert versions == {"channel": ["2.1.3", "1.16.0"], "own": ["2.1.1", "1.16.0"]}
    assert lab.stdout(trials[0]).startswith("/opt/x:/node_modules/.bin:")
    assert "Resolving" not in lab.cli("regrade", "r1").stderr


@slow
def test_a_command_that_is_given_up_leaves_no_thread_waiting_on_the_engine(lab, engine):
    lab.eval()
    image = json.loads(lab.cli("build", "--json").stdout)[0]["image"]

    async def give_up():
        threads = ThreadPoolExecutor(1)  # so the next call gets its turn only once the first has let go
        asyncio.get_running_loop().set_default_executor(threads)
        async with trial_container(engine, image, Limits()) as hub:
            sidecar = Sidecar(engine, "db", Service(command="sleep 999"), {})
            await asyncio.to_thread(sidecar.start, hub, image, Limits(), {}, {})
            began, loop = asyncio.Event(), asyncio.get_running_loop()
            work = sidecar.execute("echo; sleep 999", lambda _: loop.call_soon_threadsafe(began.set), print, b"")
            task = asyncio.create_task(work)
            await began.wait()
            task.cancel()
            return (await asyncio.wait_for(sidecar.run("echo free"), 60)).stdout

    assert asyncio.run(give_up()) == "free\n"
