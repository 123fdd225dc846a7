"""The real scheduler container. Its provider runs inside it, on its own loopback."""

import json
import os
import shutil

import pytest

from cohortlab.results.jobs import all_jobs
from labs import ASK, REPO, WRITE_42, until
from provider import KEY

pytestmark = pytest.mark.slow
SERVE = """
import pathlib, provider
server = provider.Provider()
server.respond = lambda sent: provider.says(sent) if sent.headers["x-api-key"] == provider.KEY else provider.error(401)
pathlib.Path("url").write_text(server.url)
server.serve_forever()
"""


def test_cron_runs_the_job_and_the_lab_gets_a_published_run_of_both_cohorts(starter, engine, tmp_path):
    lab, secrets = starter, tmp_path / "secrets"
    command = f"test ! -e /var/run/docker.sock && test ! -e /run/secrets && {ASK} --fail && {WRITE_42}"
    lab.suite(f"[experiments.sh]\nagent = 'command'\ncommand = {json.dumps(command)}")
    lab.eval()
    matrix = "[[matrix]]\nsuite = 'demo'\nreps = 1\n"
    for cohort in ("2026w39", "latest"):
        file = lab.root / f"cohorts/{cohort}/cohort.toml"
        file.write_text(file.read_text().partition("[[matrix]]")[0] + matrix)
    (lab.root / "mock").mkdir()
    shutil.copy(REPO / "tests/provider.py", lab.root / "mock")
    lab.write({"ANTHROPIC_API_KEY": f"{KEY}\n", "ANTHROPIC_BASE_URL": "http://127.0.0.1:9"}, secrets)
    lab.write({"weekly.toml": (seldom := "schedule = '0 0 29 2 *'")})
    if os.geteuid() == 0:
        for path in (lab.root, *lab.root.rglob("*")):
            os.chown(path, 4321, 4321)

    name = lab.cli("scheduler", "start", "--secrets", secrets).stdout.strip()
    try:
        python = ["/opt/scheduler/venv/bin/python", "-c", SERVE]
        options = {"workdir": "/lab/mock", "environment": {"PYTHONPATH": "/opt/scheduler/harness"}}
        engine.api.exec_start(engine.api.exec_create(name, python, **options), detach=True)
        url = until(lambda: (lab.root / "mock/url").exists() and (lab.root / "mock/url").read_text())
        (secrets / "ANTHROPIC_BASE_URL").write_text(url)
        until((lab.root / "results/.weekly/scheduled.json").exists)
        lab.write({"weekly.toml": "schedule = '* * * * *'"})
        until(lambda: all_jobs(lab.root, False), 300)
        lab.write({"weekly.toml": seldom})
        until(lambda: all_jobs(lab.root, False)[0].verdict, 1500)
        until(lambda: b"Spent" in engine.api.logs(name))  # the verdict is stored before it is printed
        log, shown = engine.api.logs(name).decode(), engine.api.inspect_container(name)
    finally:
        print(engine.api.logs(name).decode())
        lab.cli("scheduler", "stop")

    (job,) = all_jobs(lab.root, False)
    assert job.verdict == "passed" and "Spent $0.0090" in log
    made = [lab.root / "RESULTS.md", *lab.root.glob("results/**/*")]
    assert {path.stat().st_uid for path in made} == {lab.root.stat().st_uid}
    for side, cohort in (("pinned", "2026w39"), ("latest", "latest")):
        run = lab.results(job.run(side))
        assert run["finished_at"] and [(t["cohort"], t["outcome"]) for t in run["trials"]] == [(cohort, "pass")]
        assert f"demo, sh, on {cohort}" in (lab.root / "RESULTS.md").read_text()
    assert "1 of 1 trial passed" in (lab.root / "README.md").read_text() and (lab.root / "results/chart.svg").exists()
    assert "made-up" not in log + json.dumps(shown) and shown["HostConfig"]["NetworkMode"] != "host"
    assert not engine.api.containers(all=True, filters={"name": name})
