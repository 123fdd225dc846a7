"""new, shell, contexts at a git ref, and the contexts that a cohort skips."""

import json
import os
import pty
import shutil
import subprocess
import sys
import termios

import pytest

from labs import TestLab
from sdks import commit_all, wheel

COMMAND = ("--agent", "command", "--command", "cd ~/.agents/skills && tail -qn1 */SKILL.md")


@pytest.mark.slow
def test_a_context_at_a_ref_has_the_skills_that_were_committed_there(lab):
    lab.eval(grader='any = contains("x")')
    lab.skill("kept", "Old advice.")
    lab.skill("dropped", "Dropped advice.")
    commit_all(lab.root)
    lab.skill("kept", "New advice.")
    lab.skill("added", "Added advice.")
    shutil.rmtree(lab.root / "evals/demo/skills/dropped")
    trials = lab.run(*COMMAND, "--context", "skill@main,skill", "--baseline", "skill@main", "--reps", 1)
    assert {trial["context"]: lab.stdout(trial) for trial in trials} == {
        "skill@main": "Dropped advice.\nOld advice.\n",
        "skill": "Added advice.\nNew advice.\n",
    }


def test_a_ref_that_cannot_give_a_context_is_refused(lab):
    lab.eval()
    lab.skill()
    assert "is in no git repository" in lab.refuses("run", *COMMAND, "--context", "skill@main")
    lab.write({".gitignore": "skills/"})
    commit_all(lab.root)
    assert "no branch, tag or commit 'mian'" in lab.refuses("run", *COMMAND, "--context", "skill@mian")
    assert "has no file of its own at 'main'" in lab.refuses("run", *COMMAND, "--context", "skill@main")
    assert "Did you mean 'skill'?" in lab.refuses("run", *COMMAND, "--context", "skil@main")


def test_a_context_that_the_cohort_skips_needs_no_lock_and_is_reported(lab):
    lab.suite('mcp.docs = { command = "docs", packages.python = ["not-released-yet"] }')
    lab.eval()
    argv = ("run", *COMMAND, "--context", "cold,mcp", "--dry-run")
    assert "has no lock for suites/demo/mcp/docs" in lab.refuses(*argv)
    lab.write({"cohorts/2026w39/cohort.toml": 'date = 2026-09-27\nskip_contexts.demo = ["mcp"]\n'})
    assert "The cohort 2026w39 skips the context mcp of demo." in lab.cli(*argv).stdout


@pytest.mark.slow
def test_new_leaves_the_lab_ready_or_as_it_was(lab):
    lab.write({"cohorts/2026w39/cohort.toml": 'date = 2026-09-27\nsuites = [\n  "demo",\n]\n'})
    lab.write({"bad/acme-1.0-py3-none-any.whl": wheel(42, "six<0"), "good/acme-1.0-py3-none-any.whl": wheel(42)})
    before = {file: file.read_bytes() for file in lab.root.glob("[ce]*/**/*.*")}
    assert "does not resolve" in lab.refuses("new", "acme", "--package", "bad/acme-1.0-py3-none-any.whl")
    assert before == {file: file.read_bytes() for file in lab.root.glob("[ce]*/**/*.*")}
    lab.cli("new", "acme", "--package", "good/acme-1.0-py3-none-any.whl")
    lab.cli("new", "acme/basics/sum")
    proofs = json.loads(lab.cli("canary", "--suite", "acme", "--json").stdout)
    assert {each["eval"]: each["state"] for each in proofs} == {"acme/basics/sum": "ok", "acme/version": "ok"}
    assert "basics/sum: caught 4 of 4 lazy" in lab.cli("audit", "--suite", "acme", "--repeats", 1).stdout
    assert "exists already" in lab.refuses("new", "acme/version")
    assert "is not searched for evals" in lab.refuses("new", "acme/version/inner")


@pytest.mark.slow
def test_shell_is_a_terminal_on_the_starting_state_with_its_services(lab):
    lab.suite('services.web = { command = "python -m http.server -d /srv/remote 8500", ports = [8500] }')
    lab.eval(files={"local/start.txt": "started", "remote/page": "served"})
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (31, 97))
    argv = [sys.executable, "-m", "cohortlab", "shell", "task"]
    with subprocess.Popen(argv, cwd=lab.root, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        screen = b""
        while b"/workspace" not in screen:
            screen += os.read(ours, 4096)
        os.write(ours, b'echo "$(cat start.txt) $(curl -s localhost:8500/page) $(stty size) $(id -un)"; exit 5\n')
        while b"agent\r\n" not in screen:
            screen += os.read(ours, 4096)
    os.close(ours)
    assert b"started served 31 97 agent" in screen and process.returncode == 5


def test_a_new_eval_has_the_frontmatter_that_its_suite_requires(lab):
    lab.suite('[frontmatter]\nproduct = { required = true, values = ["auth", "db"] }\nowner = { required = true }')
    lab.cli("new", "demo/sign_in")
    assert "sign_in" in lab.cli("run", "--agent", "answer", "--where", "product=auth", "--dry-run").stdout


def test_an_eval_that_is_named_with_its_suite_needs_no_other_suite_to_load(lab):
    lab.eval()
    lab.write({"evals/other/suite.toml": "", "evals/other/task/PROMPT.md": "---\nnever: closed"})
    assert "task" in lab.cli("run", "--command", "true", "--eval", "demo/task", "--dry-run").stdout


@pytest.mark.parametrize("given", [[], ["REHEARSE=1"]])
def test_make_weekly_rehearses_in_a_new_lab_only_when_asked(tmp_path, given):
    lab = TestLab.starter(tmp_path / "lab")
    done = subprocess.run(["make", "weekly", "NOX=echo", *given], cwd=lab.root, capture_output=True, text=True)
    assert "-s weekly" in done.stdout and ("--rehearse" in done.stdout) == bool(given)
