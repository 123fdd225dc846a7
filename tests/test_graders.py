"""A grader means what it appears to mean, or the lab says that it cannot tell."""

import json
import re
import textwrap

import pytest

from cohortlab.errors import LabError
from cohortlab.grading.graders import load_grader
from cohortlab.lab.folder import LabFolder
from labs import ASK, PRINTS_42, REPO, WRITE_42, checks

slow = pytest.mark.slow
HELPERS = """
import functools, re, tempfile, threading, time, unittest

def asserts(work):
    assert work.read("main.py")

def finds(work, pattern):
    return re.search(pattern, work.read("main.py"))

def wrapped(check):
    @functools.wraps(check)
    def wrapper(work):
        result = check(work)
        return result
    return wrapper

async def later(work):
    assert False
"""
RIGHT = {
    "true": "return '42' in work.read('main.py')",
    "a_match": "return re.search('42', work.read('main.py'))",
    "checked": "return work.run('python main.py').check()",
    "a_helper_that_asserts": "return asserts(work)",
    "a_library_that_asserts": "return unittest.TestCase().assertIn('42', work.read('main.py'))",
    "within_with": "with threading.Lock():\n    return asserts(work)",
    "no_objection": "if not work.exists('main.py'):\n    return False",
    "an_early_true": "if work.exists('other.py'):\n    return True\nassert work.exists('main.py')",
    "then_a_loop": "if not work.added: return True\nfor path in work.added:\n    work.run(f'cat {path}').check()",
    "then_a_raise": "if not work.added: return True\nif not work.exists('main.py'):\n    raise ValueError",
    "no_timeout": "work.run('test $N = 1', timeout=None, env={'N': 1}).check()",
    "an_asserted_result": "result = work.run('true')\nassert result.exit_code == 0\nreturn result",
    "asserts_in_with": "with threading.Lock():\n    if not work.added: return True\n    assert work.added",
    "after_a_search": "assert not finds(work, '41')\nreturn asserts(work)",
}
WRONG = {
    "false": "return False",
    "no_match": "return re.search('41', work.read('main.py'))",
    "no_match_in_a_helper": "return finds(work, '41')",
    "no_match_in_a_variable": "found = re.compile('41').match('42')\nasserts(work)\nreturn found",
    "no_such_key": "{}['total']",
    "no_such_file": "work.read('report.csv')",
    "no_match_to_read": "finds(work, '41').group(1)",
    "another_shape": "[].get('total')",
    "another_type": "work.read('main.py').year",
    "no_file_unpacked": "open(f'{tempfile.gettempdir()}/unpacked by no one')",
    "its_bad_pattern": "re.compile(work.read('main.py')[:6])",
    "a_file_that_it_named": "(work.eval_dir / work.read('main.py')[2:7]).read_text()",
    "too_few_values": "(lambda a, b: None)(*work.read('main.py').split())",
}
UNCLEAR = {
    "zero": "return 0",
    "a_tuple": "return False, 'why'",
    "a_message": "return 'expected 41'",
    "unchecked": "return work.run('false')",
    "a_coroutine": "return later(work)",
    "a_lookup": "return {}.get('ok')",
    "a_static_check": "return contains('41')",
    "a_missed_true": "if '41' in work.read('main.py'): return True",
    "a_missed_comparison": "if work.exists('out.txt'): return work.read('out.txt') == '42'",
    "a_missed_helper": "if work.exists('out.txt'): return finds(work, '41')",
    "an_early_none": "if work.added: return None\nreturn work.exists('main.py')",
    "a_true_result": "assert (result := work.run('false'))",
    "a_result_unpacked": "code, output = work.run('true')",
    "a_misspelt_name": "assert wrok.exists('main.py')",
    "a_misspelt_method": "work.run('true').chekc()",
    "a_misspelt_method_of_text": "work.read('main.py').stirp()",
    "a_misspelt_keyword": "work.run('true', time_out=1)",
    "a_missing_module": "import not_installed",
    "a_missing_fixture": "work.place('withheld')",
    "a_missing_file": "(work.eval_dir / 'expected.json').read_text()",
    "a_missing_service": "work.sql('SELECT 1')",
}


def by_eval(trials):
    return {trial["eval"]: trial for trial in trials}


def loaded(lab):
    suite = LabFolder(lab.root).suite("demo")
    return load_grader(suite, suite.evals[0])


@slow
def test_what_a_check_returns_or_raises_means_what_it_appears_to(lab):
    def grader(bodies):
        functions = (
            f"@functional\ndef {name}(work):\n{textwrap.indent(body, '    ')}\n" for name, body in bodies.items()
        )
        return "from .shared import *\n" + "".join(functions)

    lab.write({"evals/demo/shared.py": HELPERS})
    more = "decorated = functional(wrapped(asserts))\nshared = functional(once(lambda work: work.read('main.py')))\n"
    lab.eval("clear", grader(RIGHT | WRONG) + more + "a_lambda = functional(lambda work: finds(work, '41'))")
    for name, body in UNCLEAR.items():
        lab.eval(name, grader({"check": body}))
    trials = by_eval(lab.run("--command", WRITE_42, "--reps", 1, code=3))
    expected = dict.fromkeys([*RIGHT, "decorated", "shared"], True) | dict.fromkeys([*WRONG, "a_lambda"], False)
    assert checks(trials.pop("clear")) == expected
    assert {
        name: (trial["outcome"], trial["reason"], trial["detail"].partition(": ")[0]) for name, trial in trials.items()
    } == {name: ("infra_error", "grader_error", f"evals/demo/{name}/grader.py, line 5") for name in UNCLEAR}


@slow
def test_work_that_met_a_graders_bug_is_graded_once_that_is_mended(lab):
    lab.eval(grader=PRINTS_42.replace("work.run", "wrok.run"))
    assert lab.command(WRITE_42, code=3)["reason"] == "grader_error"
    lab.eval()
    lab.cli("run", "--run", "r1", "--skip-existing")
    assert [(each["outcome"], each["earlier_attempts"]) for each in lab.results("r1")["trials"]] == [("pass", [])]


@slow
def test_a_grader_that_never_ends_is_stopped_and_holds_up_no_other(lab):
    endless = {
        "pattern": "slow = matches(r'(a+)+b')",
        "search": "import re\n@functional\ndef slow(work):\n    re.search(r'(a+)+b', work.read('main.py'))",
        "sleep": "import time\n@functional\ndef slow(work):\n    time.sleep(999)",
        "exit": "import os\n@functional\ndef slow(work):\n    os._exit(0)",
    }
    for name, grader in endless.items():
        lab.eval(name, grader)
    lab.eval("sound", "prints = contains('print')")
    lab.suite("check_timeout = 8")
    lab.write(
        {"quick/sitecustomize.py": "import cohortlab.grading.checker as c\nc.PATTERN_CPU_S = c.CHECK_CPU_S = 0.3"}
    )
    lab.env = {"PYTHONPATH": str(lab.root / "quick")}
    trials = by_eval(lab.run("--command", f"echo 'print({'a' * 60})' > main.py", "--reps", 1, code=3))
    assert trials.pop("sound")["outcome"] == "pass"
    for name, trial in trials.items():
        assert trial["reason"] == "grader_error" and f"evals/demo/{name}/grader.py, line " in trial["detail"]
    assert "backtracks" in trials["pattern"]["detail"] and "backtracks" in trials["search"]["detail"]


@slow
def test_a_grader_that_is_edited_during_a_run_grades_as_it_was_hashed(lab, provider):
    lab.eval()
    lab.env, usual = provider.env, provider.respond
    provider.respond = lambda request: lab.eval(grader="never = contains('41')") or usual(request)
    assert checks(lab.command(f"{ASK}; {WRITE_42}")) == {"prints_42": True}


def test_the_starter_suites_pattern_does_not_backtrack():
    (pattern,) = re.findall(r'IMPORTS_DUCKDB = r"(.*)"', (REPO / "evals/starter/shared.py").read_text())
    assert not re.search(pattern, "from typing import " + "Name, " * 200 + "Last")  # it would take years
    for line in ("import duckdb", "import csv, os.path as p, duckdb as db", "from duckdb import connect"):
        assert re.search(pattern, line)


@pytest.mark.parametrize(
    ("grader", "line"),
    [
        ("a = contains('x')\na = contains('y')", 2),
        ("@functional\ndef a(work):\n    assert 1\n@functional\ndef a(work):\n    assert 2", 2),
        ("a = contains('x')\nb = [contains('y'), contains('z')]", 3),
        ("a = contains('x')\nb = contains('y'),", 3),
        ("a = contains('x')\nb = {'y': contains('y')}", 3),
        ("a = contains('x')\ncontains('y')", 3),
        ("from .shared import make\na = make()\nb = make(),", 4),
        ("for text in 'xy':\n    a = contains(text)", 3),
        ("a = contains('x')\nclass Checks:\n    b = contains('y')", 3),
        ("a = contains('x')\ndef prints(work):\n    assert False", 3),
        ("a = contains('x')\n@once\ndef prints(work):\n    assert False", 4),
        ("a = advisory(contains('x')) & contains('y')", 2),
        ("@functional\ndef a(work):\n    assert (work.exists('x'), 'why')", 4),
        ("@functional\ndef a(work):\n    assert work.run('false')", 4),
        ("@functional\ndef a(work):\n    work.read('x') == '42'", 4),
        ("@functional\ndef a(work):\n    work.run('false').check", 4),
        ("@functional\ndef a(work):\n    assert (each for each in work.added)", 4),
        ("@functional\ndef a(work):\n    contains('x')", 4),
        ("async def later():\n    pass\n@functional\ndef a(work):\n    later()", 6),
        ("from .shared import ready\nready = contains('y')", 3),
        ("a = contains('x')\nruns = lambda work: False", 3),
        ("def total(work):\n    pass\n@functional\ndef a(work):\n    total = 1\n    assert total", 2),
    ],
)
def test_a_check_that_would_vanish_is_refused_with_its_line(lab, grader, line):
    lab.write(
        {"evals/demo/shared.py": "from cohortlab.grading import *\nready = contains('z')\nmake = lambda: contains('x')"}
    )
    lab.eval(grader=grader)
    with pytest.raises(LabError, match=rf"task/grader\.py, line {line}: "):
        loaded(lab)


def test_checks_that_are_shared_in_a_list_or_in_the_suites_grader_are_refused(lab):
    lab.write({"evals/demo/shared.py": "from cohortlab.grading import contains\nCOMMON = [contains('x')]"})
    lab.eval(grader="from .shared import COMMON\na = contains('y')")
    assert "the checks inside `COMMON` would never run" in lab.refuses("list")
    lab.eval()
    lab.write({"evals/demo/grader.py": "from cohortlab.grading import *\n" + textwrap.dedent(PRINTS_42)})
    assert "demo/grader.py: the check prints_42 would never run" in lab.refuses("list")


def test_graders_that_lose_nothing_still_load(lab):
    shared = """
        from cohortlab.grading import contains

        taken, left, replaced = contains("a"), contains("b"), contains("c")

        class Offer:
            def __init__(self):
                self.one, self.other = contains("d"), contains("e")
    """
    grader = """
        import functools, operator
        from .shared import Offer, replaced, taken

        replaced = replaced | contains("f")
        softened = contains("g")
        softened = advisory(softened)
        parts = [contains("h"), ~contains("i")]
        either = functools.reduce(operator.or_, parts)
        both = advisory(contains("j")) & advisory(contains("k"))
        offer = Offer()
        one = offer.one
        for name in ("l", "m"):
            globals()[name] = file_contains("*.py", name)

        def helper(work):
            assert work.exists("main.py")

        def run_script(work, script):
            pass

        runs = functional(helper)
    """
    lab.write({"evals/demo/shared.py": shared})
    lab.eval(grader=grader)
    required = {name: check.required for name, check in loaded(lab).checks.items()}
    assert required == dict.fromkeys(["replaced", "taken", "either", "one", "l", "m", "runs"], True) | {
        "softened": False,
        "both": False,
    }
    assert json.loads(lab.cli("list", "--json").stdout)[0]["evals"][0]["checks"]["advisory"] == 2
