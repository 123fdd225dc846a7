"""Bisect names a cause only where it has shown one."""

import datetime
import json

import pytest

from cohortlab.results.jobs import Job
from records import printed
from registries import Registry
from sdks import tarball

pytestmark = pytest.mark.slow

INSTALLS_A_MODEL = """
    model=$(python -c 'import site; print(site.getsitepackages()[0])')/language_model-3.8.dist-info
    mkdir "$model" && printf 'Name: language-model\\nVersion: 3.8\\n' >"$model/METADATA"
"""


@pytest.fixture
def registry(lab, provider):
    return Registry(lab, provider)


def run_on_both(registry, before, after, *options):
    registry.lock_both_cohorts()
    for cohort, run in (("2026w39", before), ("later", after)):
        registry.lab.cli("run", "--cohort", cohort, "--run", run, "--reps", 1, *options)


def test_what_a_setup_script_installs_stops_no_search_and_one_that_is_stopped_names_no_cause(lab, registry):
    for version in ("1.0", "2.0"):
        registry.python("sdk", version, f"core=={version}")
        registry.python("core", version)
    work = "echo 'import core; print(41 + int(core.NUMBER))' > main.py"
    experiment = f"[experiments.sh]\nagent = 'command'\ncommand = {json.dumps(work)}"
    lab.suite(f"setup = 'setup.sh'\npackages.python = ['sdk']\n{experiment}")
    lab.eval()
    lab.write({"evals/demo/setup.sh": INSTALLS_A_MODEL, "weekly.toml": "cohort = '2026w39'\nlatest.cohort = 'later'"})
    job = Job(started_at=datetime.datetime.now(datetime.UTC), done=["pinned", "latest"])
    run_on_both(registry, *(runs := [job.run(side) for side in job.done]))
    for side, run in zip(job.done, runs, strict=True):
        lab.write({f"results/{run}/results.json": json.dumps(lab.results(run) | {"part_of": job.name, "side": side})})
    assert "Cause: sdk 1.0 -> 2.0 and core 1.0 -> 2.0, which only resolve together" in printed(lab, "bisect", *runs)

    del registry.wheels["core"]
    message = "core was not found in the package registry"
    text = printed(lab, "bisect", *runs, code=3)
    assert "Cause" not in text and "could not narrow" in text and message in text
    job.save(lab.root)
    verdict = json.loads(lab.cli("weekly", "--json", code=3).stdout)
    assert (verdict["verdict"], verdict["comparisons"][0]["culprits"]) == ("incomplete", [])
    for told in (verdict["cause"], (lab.root / "RESULTS.md").read_text()):
        assert "could not narrow" in told and message in told and "core 1.0 -" not in told


def test_a_planted_npm_release_is_found_where_it_is_nested_in_a_suite_with_a_service(lab, registry):
    for version, number in (("1.0.0", 42), ("1.1.0", 41), ("1.2.0", 41)):
        registry.npm("codec", version, f"module.exports = {number}")
    registry.npm("codec", "2.0.0", early=True)
    for version in ("1.0.0", "1.1.0"):
        registry.npm("sdk-linux", version, os=["linux"], cpu=["x64", "arm64"])
        builds = {"sdk-linux": version, "sdk-darwin": version}  # the registry lacks the second
        code = "module.exports = require('codec')"
        registry.npm("sdk", version, code, dependencies={"codec": "^1"}, optionalDependencies=builds)
    lab.suite("""
        packages.npm = ["sdk", "codec@2"]
        sources."npm:@acme/sdk".path = "../../private.tgz"
        [services.echo]
        command = "node -e \\"require('http').createServer((ask, say) => say.end(ask.url)).listen(8100)\\""
        ports = [8100]
    """)
    lab.write({"private.tgz": tarball(42)})
    grader = '@functional\ndef sends_42(work):\n    assert work.run("node main.js").check().stdout == "/42\\n"'
    answer = "fetch(`http://127.0.0.1:8100/${require('sdk')}`).then(reply => reply.text()).then(console.log)"
    lab.eval(grader=grader, files={"answer/main.js": answer})
    run_on_both(registry, "a", "b", "--agent", "answer")
    (culprit,) = json.loads(lab.cli("bisect", "a", "b", "--json").stdout)["culprits"]
    assert (culprit["change"], culprit["alongside"]) == ("sdk > codec 1.0.0 -> 1.1.0", [])


def test_a_changed_dockerfile_or_env_is_listed_and_not_blamed_on_the_grader(lab):
    def suite(tens, ones):
        lab.suite(f"runtime = 'Dockerfile'\nenv.ONES = '{ones}'")
        lab.write({"evals/demo/Dockerfile": f"ARG BASE\nFROM $BASE\nENV TENS={tens}\n"})

    lab.eval()
    for tens in (4, 5):
        suite(tens, 2)
        lab.command("""echo 'import os; print(os.getenv("TENS") + os.getenv("ONES"))' > main.py""")
    text = printed(lab, "bisect", "r1", "r2", code=3)
    assert "Changed since r1: image recipe: the setup script or Dockerfile of demo Model" in text
    assert "grader" not in text and "Cause" not in text
    suite(4, 3)
    assert "Changed since r1: suite settings: env of demo" in printed(lab, "bisect", "r1", "r2", code=3)
