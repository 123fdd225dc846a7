"""Folders with a TASK.txt, fixtures/ and a grader.py of pattern lists, or none."""

import json

import pytest

from labs import checks

DEFAULTS = """
    POSITIVE_PATTERNS = [(r"import json", "imports json")]
    NEGATIVE_PATTERNS = [(r"import pickle", "imports pickle")]
"""


def folder(lab, name, grader=None, **files):
    own = {} if grader is None else {"grader.py": grader}
    lab.write({"TASK.txt": "Total the numbers.", **own, **files}, f"evals/demo/000-basics/{name}")


def graded(lab):
    trials = lab.run("--agent", "answer", "--reps", 1)
    return {trial["eval"].removeprefix("000-basics/"): (trial["outcome"], checks(trial)) for trial in trials}


@pytest.mark.slow
def test_what_a_folder_leaves_out_comes_from_the_suite(lab):
    lab.write({"evals/demo/grader.py": DEFAULTS})
    folder(lab, "bare", **{"answer/a.py": "import json\n"})
    folder(lab, "commented", **{"answer/a.py": "# import json\n"})
    own = 'POSITIVE_PATTERNS = [("sum", "adds"), ("Sum", "adds")]'
    folder(lab, "partial", own, **{"answer/a.py": "import pickle\nsum([])\n"})
    folder(lab, "idle", "POSITIVE_PATTERNS = []", **{"answer/REPLY.md": "Done."})
    assert graded(lab) == {
        "bare": ("pass", {"imports json": True, "not: imports pickle": True}),
        "commented": ("fail", {"imports json": False, "not: imports pickle": True}),
        "partial": ("fail", {"adds": True, "adds (2)": False, "not: imports pickle": False}),
        "idle": ("fail", {"not: imports pickle": True, "writes a file": False}),
    }


@pytest.mark.slow
def test_execute_code_runs_the_agents_scripts_beside_the_fixtures(lab):
    given = {"fixtures/n.txt": "42", "fixtures/broken.py": "1 / 0"}
    helper = {"answer/helper.py": "assert __name__ != '__main__'", "answer/test_total.py": "1 / 0"}
    answers = {
        "works": {"answer/total.py": "import helper\nassert open('n.txt').read() == '42'", **helper},
        "crashes": {"answer/total.py": "open('missing.txt')"},
        "has_an_entry_point": {"answer/app.py": "print(42)", "answer/scratch.py": "1 / 0"},
        "no_script": {"answer/notes.md": "Done."},
    }
    for name, files in answers.items():
        folder(lab, name, "EXECUTE_CODE = True", **given, **files)
    passed = {name: found["code runs"] for name, (_, found) in graded(lab).items()}
    assert passed == {"works": True, "crashes": False, "has_an_entry_point": True, "no_script": False}


@pytest.mark.parametrize(
    ("grader", "complaint"),
    [
        ("POSITIVE_PATTERNS = [(", "does not load"),
        ("POSITIVE_PATTERNS = [('(', 'opens')]", "the pattern of 'opens' is unusable"),
        ("NEGATIVE_PATTERNS = ['ab']", "'ab' is not a (pattern, description) pair"),
        ("POSITIVE_PATTERNS = 'json'", "must be a list"),
        ("EXECUTE_CODE = 'no'", "must be True or False"),
        ("POSITIVE_PATTERN = [('a', 'misspelt')]", "no required check"),
    ],
)
def test_a_faulty_grader_is_an_error_and_never_falls_back_to_the_defaults(lab, grader, complaint):
    lab.write({"evals/demo/grader.py": DEFAULTS})
    folder(lab, "faulty", grader)
    message = lab.refuses("list")
    assert "faulty/grader.py" in message and complaint in message


def test_the_defaults_do_not_hide_a_forgotten_grader(lab):
    lab.write({"evals/demo/grader.py": DEFAULTS, "evals/demo/new/PROMPT.md": "Total the numbers."})
    assert "new: has no grader.py" in lab.refuses("list")


def test_list_shows_how_each_eval_is_graded_and_the_external_benchmarks(lab):
    lab.suite('[[benchmarks]]\nname = "Sums"\nrelation = "For comparison only"')
    lab.write({"evals/demo/grader.py": DEFAULTS})
    folder(lab, "executed", "EXECUTE_CODE = True")
    lab.eval(grader="clear = judge('Is it clear?')\nshort = advisory(contains('x'))")
    (suite,) = json.loads(lab.cli("list", "--json").stdout)
    assert [each["checks"] for each in suite["evals"]] == [
        {"functional": 1, "static": 2, "judged": 0, "advisory": 0},
        {"functional": 0, "static": 0, "judged": 1, "advisory": 1},
    ]
    text = " ".join(lab.cli("list").stdout.split())
    assert "000-basics/executed 1 functional, 2 static no" in text and "Sums For comparison only" in text
