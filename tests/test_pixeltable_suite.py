"""The Pixeltable suite's selectors, defaults and plugin. `make canary SUITE=pixeltable` proves its graders."""

import json
import re
import shutil
import subprocess
import sys
import tomllib

import pytest

from labs import REPO, TestLab, checks

SUITE = REPO / "evals/pixeltable"
MODEL = """
import pixeltable as pxt

TableModel = pxt.model_base()

@pxt.udf
def shout(text: str) -> str:
    return text.upper()

class Films(TableModel, name="films"):
    title: pxt.String
    loud = shout(title)
"""


def test_every_eval_is_executed_and_has_right_and_wrong_answers():
    (suite,) = json.loads(TestLab(REPO).cli("list", "--suite", "pixeltable", "--json").stdout)
    assert (len(suite["evals"]), len({each["category"] for each in suite["evals"]})) == (19, 8)
    assert all(all(each["answers"].values()) and each["checks"]["functional"] for each in suite["evals"])
    assert sorted(alias for each in suite["evals"] for alias in each["aliases"]) == ["u1", "u2", "u3", "u4", "u5"]


@pytest.mark.parametrize(
    ("source", "note"),
    [
        (MODEL, None),
        (MODEL + "\nFilms.insert([])\n", None),
        (MODEL.replace("shout(title)", "shout(Films.title)"), "without the class"),
        (MODEL + "class Old(TableModel, name='old', base=Films.view()): ...", "no .view"),
        (MODEL + "class F(TableModel, name='f', base=frame_iterator(Films.clip)): ...", "goes in iterator="),
        (MODEL + "if __name__ == '__main__': ...", "Move it to a module"),
    ],
)
def test_the_plugins_hook_points_out_known_mistakes_only(tmp_path, source, note):
    (tmp_path / "app.py").write_text(source)
    event = json.dumps({"tool_input": {"file_path": str(tmp_path / "app.py")}})
    output = subprocess.check_output(
        [sys.executable, SUITE / "plugins/pixeltable/hooks/review.py"], input=event, text=True
    )
    assert note in json.loads(output)["hookSpecificOutput"]["additionalContext"] if note else not output


@pytest.mark.parametrize(
    ("idiom", "source", "is_found"),
    [
        ("computed column", MODEL, True),
        ("computed column", MODEL.replace("    loud = shout(title)", "\n    loud=title.upper()"), True),
        ("computed column", MODEL.replace("shout(title)", "pxt.Column(stored=False, value=shout(title))"), True),
        ("computed column", MODEL.replace("shout(title)", "pxt.Column(\n        type=pxt.Int,\n    )"), False),
        ("computed column", MODEL.replace("loud = shout(title)", "__indexes__ = []\ndef f():\n    n = 1"), False),
        ("computed column", "class Film(BaseModel):\n    year: int = 0", False),
        ("declared table", "pxt.io.import_csv('films', 'films.csv')", True),
        ("primary key", "pxt.create_table('films', {'code': {'type': pxt.String, 'primary_key': True}})", True),
        ("primary key", "code = pxt.Column(type=pxt.String, primary_key=False)", False),
        ("udf or query function", "@udf\ndef shout(text: str) -> str: ...", True),
        ("pxt update command", "run(['pxt', 'schema', 'update', 'app.py', 'cinema'])", True),
        ("view", "class Old(\n    TableModel,\n    name='old',\n    base = schema.Films,\n):", True),
        ("view", "int(text, base=BASE)", False),
        ("built-in iterator", "def row_iterator(rows):", False),
        ("similarity query", "films.plot.similarity(idx='plots', string=query)", True),
        ("built-in model function", "from pixeltable.functions.anthropic import messages", True),
        ("built-in model function", "embed = oai.embeddings.using(model=model)", True),
        ("built-in model function", "client.messages.create(model=model)", False),
    ],
)
def test_an_idiom_is_found_in_each_of_its_spellings_only(idiom, source, is_found):
    patterns = {each["name"]: each["pattern"] for each in tomllib.loads((SUITE / "suite.toml").read_text())["idioms"]}
    assert bool(re.search(patterns[idiom], source, re.MULTILINE)) == is_found


@pytest.mark.slow
def test_a_folder_of_pattern_lists_runs_inside_the_suite(tmp_path):
    lab = TestLab(tmp_path)
    shutil.copytree(SUITE, tmp_path / "evals/pixeltable")
    shutil.copytree(REPO / "cohorts/2026w39", tmp_path / "cohorts/2026w39")
    files = {"TASK.txt": "Declare a table.", "grader.py": "EXECUTE_CODE = True", "answer/app.py": MODEL}
    lab.write(files, "evals/pixeltable/000-older/films")
    (trial,) = lab.run("--story", "000-older", "--agent", "answer", "--context", "cold", "--reps", 1)
    assert trial["outcome"] == "pass"
    assert {"imports Pixeltable", "not: imports langchain", "code runs"} <= checks(trial).keys()
