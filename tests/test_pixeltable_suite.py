"""The Pixeltable suite's selectors, defaults and plugin. `make canary SUITE=pixeltable` proves its graders."""

import json
import shutil
import subprocess
import sys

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
