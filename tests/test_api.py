"""cohortlab.Lab, as a program, a notebook or a test uses it."""

import asyncio
import gc
import inspect
import os
import re
import signal
import subprocess
import sys

import pytest

import cohortlab
from cohortlab.cli.parser import COMMANDS
from cohortlab.environments.builder import Builder
from cohortlab.files import as_tree
from cohortlab.lab.folder import LabFolder
from cohortlab.options import RunOptions
from cohortlab.results.records import RunRecord
from cohortlab.running.plan import Variant, make_plan
from cohortlab.running.run import run_arms
from labs import REPO, WRITE_42, TestLab, until
from records import ask, cell, write_run

METHODS = {name: name + "_" * (name == "import") for name in COMMANDS if name not in ("weekly", "scheduler")}


@pytest.mark.parametrize("command", METHODS)
def test_each_option_of_a_command_is_a_keyword_of_its_method(command, capsys):
    with pytest.raises(SystemExit):
        cohortlab.cli.main([command, "--help"])
    flags = set(re.findall(r"\[--?([\w-]+)", capsys.readouterr().out)) - {"h", "json", "csv"}
    parameters = inspect.signature(getattr(cohortlab.Lab, METHODS[command])).parameters.values()
    keywords = {each.name.rstrip("_").replace("_", "-") for each in parameters if each.kind == each.KEYWORD_ONLY}
    assert flags == keywords - {"part-of", "side", "attach"}


def test_importing_cohortlab_loads_nothing_and_a_status_loads_no_docker_or_pydantic(lab):
    write_run(lab, "a", cell(1, 2))
    lab.cli("status")
    program = """if True:
        import sys, cohortlab
        print([name for name in sys.modules if name.startswith("cohortlab.")])
        cohortlab.Lab().status(failed=True)
        print({"docker", "pydantic", "aiohttp"} & set(sys.modules))
    """
    done = subprocess.run([sys.executable, "-c", program], cwd=lab.root, capture_output=True, text=True)
    assert done.stdout.split() == ["[]", "set()"], done.stderr


@pytest.mark.parametrize(
    ("keywords", "problem"),
    [
        ({"eval": []}, "--eval: is empty"),
        ({"context": ["cold", ""]}, "--context: is empty"),
        ({"reps": 2.5}, "--reps: must be more than 0, and a whole number"),
        ({"budget": float("nan")}, "--budget: must be more than 0"),
        ({"rehearse": "no"}, "--rehearse: is True or False"),
        ({"command": " "}, "--command: is empty"),
        ({"fail_under": 80}, "--fail-under: is a pass rate"),
        ({"with_": "sdk"}, "--with: takes PACKAGE=SOURCE"),
        ({"eval": "tsk"}, "No eval matches 'tsk'. Did you mean 'task'?"),
    ],
)
def test_a_value_that_would_run_something_else_is_a_typed_error(lab, keywords, problem):
    lab.eval()
    with pytest.raises(cohortlab.LabError, match=re.escape(problem)):
        cohortlab.Lab(lab.root).run(**keywords)


def test_a_folder_that_is_no_lab_and_a_keyword_that_is_no_option_are_refused(lab, tmp_path):
    for path in (tmp_path, lab.root / "missing"):
        with pytest.raises(cohortlab.LabError):
            cohortlab.Lab(path)
    with pytest.raises(TypeError, match="contexts"):
        cohortlab.Lab(lab.root).run(contexts=["cold"])


def test_a_method_prints_nothing_and_its_data_is_what_the_command_prints(lab, capfd):
    lab.eval()
    write_run(lab, "a", cell(3, 3))
    write_run(lab, "b", cell(1, 3))
    lab.write({"results/damaged/results.json": "{"})
    own, heard = cohortlab.Lab(lab.root), []
    results = {
        ("list",): own.list(),
        ("status", "b", "--failed"): own.status("b", failed=True),
        ("scorecard", "a", "b", "--by", "run,eval"): own.scorecard(["a", "b"], by="run,eval"),
        ("scorecard", "b", "--fail-under", 0.9): own.scorecard("b", fail_under=0.9),
        ("compare", "a", "b"): own.compare("a", "b"),
        ("bisect", "a", "b"): own.bisect("a", "b"),
        ("run", "--dry-run", "--reps", 2): own.run(dry_run=True, reps=2),
    }
    assert capfd.readouterr() == ("", "")
    assert [each.exit_code for each in results.values()] == [0, 0, 0, 1, 0, 3, 0]
    for args, result in results.items():
        assert ask(lab, *args, code=result.exit_code).stdout == f"{result}\n"
    assert own.compare("a", "b").change.estimate == pytest.approx(-2 / 3)
    cohortlab.Lab(lab.root, progress=heard.append).status("a")
    assert [text.partition(":")[0] for text in heard] == ["Left out results/damaged/results.json"]


def test_a_relation_outlives_later_runs_and_a_new_query_sees_them(lab):
    own, relations = cohortlab.Lab(lab.root), []
    for name in "abc":
        write_run(lab, name, cell(1, 2))
        relations += [own.sql("SELECT count(*) FROM trials") for _ in range(2)]
        gc.collect()
    assert [each.fetchall() for each in relations] == [[(count,)] for count in (2, 2, 4, 4, 6, 6)]
    assert lab.sql("SELECT count(*) AS n FROM trials") == [{"n": 6}]


def test_each_call_uses_its_own_labs_modules_as_they_are_now(tmp_path):
    labs, path = [TestLab.empty(tmp_path / name) for name in "ab"], list(sys.path)
    for each, text in ((labs[0], "first"), (labs[1], "other lab"), (labs[0], "first, edited")):
        write_run(each, "a", cell(1, 1))
        each.write({"mine/formats.py": f"def plain(runs): return {text!r}"})
        assert cohortlab.Lab(each.root).export("mine.formats:plain") == text
    assert sys.path == path
    labs[0].write({"mine/formats.py": "raise SystemExit(0)"})
    with pytest.raises(cohortlab.LabError, match="SystemExit"):
        cohortlab.Lab(labs[0].root).export("mine.formats:plain")


def test_while_one_lab_is_at_work_another_never_gets_its_modules(tmp_path):
    labs, seen = [TestLab.empty(tmp_path / name) for name in ("busy", "other", "alike")], []
    for each, text in zip(labs, ("first", "other lab", "first"), strict=True):
        write_run(each, "a", cell(1, 1))
        each.write({"mine/formats.py": f"def plain(runs): return {text!r}"})

    def meanwhile(event):
        with pytest.raises(cohortlab.LabError, match=r"busy with a lab that has another formats\.py"):
            cohortlab.Lab(labs[1].root).export("mine.formats:plain", run="a")
        seen.append(cohortlab.Lab(labs[2].root).export("mine.formats:plain", run="a"))

    assert cohortlab.Lab(labs[0].root, progress=meanwhile).export("mine.formats:plain") == "first"
    assert seen == ["first"]
    assert cohortlab.Lab(labs[1].root).export("mine.formats:plain") == "other lab"


@pytest.mark.slow
def test_a_run_works_inside_an_event_loop_and_reports_to_its_callback_alone(lab, capfd):
    lab.proven_eval()
    heard, handler = [], signal.getsignal(signal.SIGTERM)
    own = cohortlab.Lab(lab.root, progress=heard.append)

    async def cell_of_a_notebook():
        return own.run(eval="demo/task", context=["cold"], reps=2, command=WRITE_42, fail_under=1)

    run = asyncio.run(cell_of_a_notebook())
    assert [(trial.rep, trial.outcome, trial.proven) for trial in run.trials] == [(1, "pass", True), (2, "pass", True)]
    assert (run.exit_code, [gate.status for gate in run.gates]) == (0, ["passed"])
    assert [each.done for each in heard if not isinstance(each, str)] == [0, 1, 2]
    assert own.sql("SELECT role, trials FROM runs").fetchall() == [("measurement", 2)]
    assert own.scorecard(run).total["passes"] == 2 and own.regrade(run).flipped == []
    assert own.shell(run.trials[0].trial_id, command="python main.py").stdout == "42\n"
    assert capfd.readouterr() == ("", "") and signal.getsignal(signal.SIGTERM) == handler and gc.isenabled()


@pytest.mark.slow
def test_ctrl_c_stores_what_was_done_and_reaches_the_caller(lab):
    lab.eval()
    program = """if True:
        import cohortlab
        try:
            cohortlab.Lab().run(command="sleep 600", reps=2, concurrency=1, run="cut")
        except KeyboardInterrupt:
            print(cohortlab.Lab().sql("SELECT DISTINCT reason FROM trials").fetchall())
    """
    with subprocess.Popen([sys.executable, "-c", program], cwd=lab.root, stdout=subprocess.PIPE, text=True) as process:
        until(lambda: any(lab.root.glob("results/cut/trials/demo/task/*/cold/1")))
        os.kill(process.pid, signal.SIGTERM)
        assert process.communicate(timeout=120)[0] == "[('interrupted',)]\n"


@pytest.mark.slow
def test_a_study_runs_contexts_that_it_derives_as_arms_of_one_run(lab):
    lab.eval()
    lab.skill(body="Print 42.")
    files = LabFolder(lab.root)
    edited = as_tree({"answers/SKILL.md": "---\nname: answers\ndescription: Numbers.\n---\nPrint 41.\n"})
    command = """echo "print($(grep -oh '4[12]' ~/.agents/skills/*/SKILL.md))" > main.py"""
    options = RunOptions(command=command, context=["skill", "edited"], baseline="skill", reps=1)
    plan = make_plan(files, options, {"edited": Variant("skill", edited)})
    run = run_arms(files, plan, Builder(plan.cohort), None, RunRecord(role="study", part_of="edits"))
    assert {trial.context: trial.outcome for trial in run.record.trials} == {"skill": "pass", "edited": "fail"}
    assert lab.sql("SELECT role, lift FROM runs JOIN lift USING (run)") == [{"role": "study", "lift": -1}]
    assert lab.sql("FROM measured") == []


@pytest.mark.slow
def test_the_examples_of_the_python_page_print_what_it_shows(starter):
    """Its blocks are one program. A `text` block is the output of the one before it, with `...` for any text."""
    page = (REPO / "docs/python.md").read_text()
    blocks = re.findall(r"(?ms)^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", page)
    program = "print('\\0', end='')\n".join(code for code, _ in blocks)
    done = subprocess.run([sys.executable, "-c", program], cwd=starter.root, capture_output=True, text=True)
    assert len(blocks) >= 5 and done.returncode == 0, done.stderr
    for (_, shown), printed in zip(blocks, done.stdout.split("\0"), strict=True):
        assert re.fullmatch(".*".join(map(re.escape, shown.split("..."))), printed, re.DOTALL), printed
