"""Bisect names a cause only where it has shown one."""

import json

import pytest

from records import printed
from registries import Registry

pytestmark = pytest.mark.slow

INSTALLS_A_MODEL = """
    model=$(python -c 'import site; print(site.getsitepackages()[0])')/language_model-3.8.dist-info
    mkdir "$model" && printf 'Name: language-model\\nVersion: 3.8\\n' >"$model/METADATA"
"""


@pytest.fixture
def registry(lab, provider):
    return Registry(lab, provider)


def run_on_both(registry):
    registry.lock_both_cohorts()
    registry.lab.cli("run", "--agent", "answer", "--cohort", "2026w39", "--reps", 1, "--run", "a")
    registry.lab.cli("regrade", "a", "--cohort", "later", "--run", "b")


def needs(lab, name, condition, **options):
    lab.eval(name, files={"answer/main.py": f"import sdk, core, util\nassert {condition}\nprint(42)\n"}, **options)


def bisected(lab, *args, code=0):
    return json.loads(lab.cli("bisect", "a", "b", "--json", *args, code=code).stdout)


def test_sets_of_packages_are_named_as_such_beside_what_a_setup_script_installs(lab, registry):
    for version in ("1.0", "2.0"):
        registry.python("sdk", version, f"core=={version}")
        registry.python("core", version)
        registry.python("util", version)
    lab.suite("setup = 'setup.sh'\npackages.python = ['sdk', 'util']")
    lab.write({"evals/demo/setup.sh": INSTALLS_A_MODEL})
    needs(lab, "a_alone", "util.NUMBER == 1")
    needs(lab, "b_pinned", "core.NUMBER == 1")
    run_on_both(registry)
    assert {each["change"]: each["together"] for each in bisected(lab)["culprits"]} == {
        "util 1.0 -> 2.0": None,
        "sdk 1.0 -> 2.0 and core 1.0 -> 2.0": "resolve",
    }
    del registry.wheels["core"]
    text = printed(lab, "bisect", "a", "b", "--eval", "a_alone", code=3)
    print(text)
    assert "Cause" not in text and "could not narrow" in text and "core was not found in the package registry" in text


def test_a_planted_npm_release_is_found_where_it_is_nested_in_a_suite_with_a_service(lab, registry):
    for version, number in (("1.0.0", 42), ("1.1.0", 42), ("1.2.0", 41), ("1.3.0", 41)):
        registry.npm("codec", version, f"module.exports = {number}")
    registry.npm("codec", "2.0.0", early=True)
    for version in ("1.0.0", "1.1.0"):
        registry.npm("sdk-linux", version, os=["linux"], cpu=["x64", "arm64"])
        registry.npm("sdk-darwin", version, os=["darwin"], cpu=["arm64"])
        needed = {"dependencies": {"codec": "^1"}, "optionalDependencies": {"sdk-linux": version, "sdk-darwin": version}}
        registry.npm("sdk", version, "module.exports = require('codec')", **needed)
    lab.suite("""
        packages.npm = ["sdk", "codec@2"]
        [services.echo]
        command = "node -e \\"require('http').createServer((ask, say) => say.end(ask.url)).listen(8100)\\""
        ports = [8100]
    """)
    grader = '@functional\ndef sends_42(work):\n    assert work.run("node main.js").check().stdout == "/42\\n"'
    answer = "fetch(`http://127.0.0.1:8100/${require('sdk')}`).then(reply => reply.text()).then(console.log)"
    lab.eval(grader=grader, files={"answer/main.js": answer})
    run_on_both(registry)
    done = lab.cli("bisect", "a", "b", "--json"); print(done.stderr)
    (culprit,) = json.loads(done.stdout)["culprits"]
    assert (culprit["change"], culprit["alongside"]) == ("sdk > codec 1.1.0 -> 1.2.0", [])
