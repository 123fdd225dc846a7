"""What a run refuses before it needs an engine, and what it plans."""

import datetime
import json
import subprocess
import sys

import pytest

from cohortlab import Lab
from cohortlab.lab.cohorts import create_cohort
from cohortlab.lab.folder import LabFolder
from cohortlab.notices import listening_with
from cohortlab.options import RunOptions
from cohortlab.running.plan import make_plan

TWO_EXPERIMENTS = """
    [experiments.small]
    model = "claude-haiku-4-5"
    [experiments.large]
    model = "claude-opus-5"
    reps = 5
"""


def cells(lab, **selection):
    return {
        cell.key.removeprefix("demo/"): cell for cell in make_plan(LabFolder(lab.root), RunOptions(**selection)).cells
    }


@pytest.mark.parametrize(
    ("path", "content", "said"),
    [
        ("suite.toml", "[contexts.mine]\nskils = []", "contexts.mine.skils: unknown key. Did you mean 'skills'?"),
        ("suite.toml", "[limits]\nmemory_mb = 'lots'", "suite.toml: limits.memory_mb"),
        ("suite.toml", "runtime = python", "line 1"),
        ("suite.toml", "[env]\nANTHROPIC_API_KEY = 'x'", "ANTHROPIC_API_KEY is set by the harness"),
        ("suite.toml", "[[idioms]]\nname = 'a'\npattern = 'x'\nsample = 'y'", "does not match its sample"),
        ("suite.toml", "[packages]\npython = ['six']", "Run `cohortlab lock 2026w39`"),
        ("task/PROMPT.md", "---\nmotivation: see: this\n---\nGo.", "PROMPT.md, line 2"),
        ("task/PROMPT.md", "---\ncategory: a\nGo.", "never closed"),
        ("task/PROMPT.md", "Café".encode("cp1252"), "Save it as UTF-8"),
        ("task/grader.py", "\n\nimport missing_module", "grader.py, line 3: does not load"),
        ("task/grader.py", "x = 1", "no required check"),
        ("other/grader.py", "x = 1", "no PROMPT.md"),
        ("skills/tips/SKILL.md", "---\nname: tips\n---\nText", "needs a `description`"),
    ],
)
def test_a_bad_lab_file_is_named_with_its_fix(lab, path, content, said):
    lab.eval()
    lab.write({path: content}, "evals/demo")
    assert said in lab.refuses("run", "--rehearse", "--context", "skill" if "skills" in path else "cold")


def test_with_no_key_it_stops_and_names_the_variable_and_the_rehearsal(starter):
    said = starter.refuses("run")
    assert "ANTHROPIC_API_KEY" in said and "--rehearse" in said
    assert not (starter.root / "results").exists()


def test_so_does_the_cohorts_nox_session(starter):
    noxfile = "import pathlib, cohortlab.sessions\ncohortlab.sessions.register(pathlib.Path(__file__).parent)"
    starter.write({"noxfile.py": noxfile})
    argv = [sys.executable, "-m", "nox", "-s", "matrix-cohort-2026w39"]
    done = subprocess.run(argv, cwd=starter.root, capture_output=True, text=True)
    assert done.returncode == 1 and "ANTHROPIC_API_KEY" in done.stderr and "`-- --rehearse`" in done.stderr


def test_a_live_run_first_says_what_it_will_do(starter):
    starter.write({".env": '\ufeffexport ANTHROPIC_API_KEY="made-up"\r\n'})
    said = starter.cli("run", code=3).stderr.splitlines()
    assert said[0] == "Live run, with a budget of $25.00: 18 trials on cohort 2026w39"
    assert said[1] == "  starter: claude-code with claude-sonnet-5, 18 trials"
    assert "No Docker engine answers" in said[-1]


def test_a_lock_that_no_longer_fits_its_suite_is_refused(starter):
    suite = starter.root / "evals/starter/suite.toml"
    suite.write_text(suite.read_text().replace('["duckdb"]', '["duckdb", "six"]'))
    assert "which is now ['duckdb', 'pip', 'six']. Run `cohortlab lock 2026w39`" in starter.refuses("run", "--rehearse")


@pytest.mark.parametrize("option", ["--suite", "--eval", "--experiment", "--agent", "--context", "--cohort"])
def test_a_selector_that_matches_nothing_is_an_error(starter, option):
    assert "'nonesuch'" in starter.refuses("run", "--rehearse", option, "nonesuch")


def test_evals_are_selected_by_the_most_exact_name_that_matches(lab):
    lab.eval("rag/pdf", prompt="---\naliases: [u1]\n---\nGo.")
    lab.eval("rag/pdf_tables")
    lab.eval("video/frames", prompt="---\ncategory: Media Files\n---\nGo.")

    def chosen(*words):
        return [cell.eval.id for cell in cells(lab, eval=words).values()]

    assert chosen("rag/pdf") == chosen("demo/rag/pdf") == chosen("u1") == chosen("pdf") == ["rag/pdf"]
    assert chosen("rag") == chosen("pd") == ["rag/pdf", "rag/pdf_tables"]
    assert chosen("media", "u1") == ["rag/pdf", "video/frames"]


def test_agent_and_model_filter_experiments_make_one_up_or_override(lab):
    lab.eval()
    lab.suite(TWO_EXPERIMENTS)
    assert {key: cell.reps for key, cell in cells(lab).items()} == {"task/small/cold": 3, "task/large/cold": 5}
    assert list(cells(lab, agent=["Claude-Code"], model=["CLAUDE-OPUS-5"])) == ["task/large/cold"]
    assert list(cells(lab, model=["claude-sonnet-5"])) == ["task/claude-code+claude-sonnet-5/cold"]
    (overridden,) = cells(lab, experiment=["large"], model=["claude-sonnet-5"]).values()
    assert (overridden.name, overridden.experiment.model) == ("large+claude-sonnet-5", "claude-sonnet-5")
    assert overridden.reps == 5


def test_the_matrix_says_what_runs_and_gives_the_defaults(lab):
    lab.eval("a")
    lab.eval("b")
    lab.skill()
    lab.suite(TWO_EXPERIMENTS)
    row = 'suite = "demo"\nevals = ["a"]\nexperiments = ["small"]\ncontexts = ["cold", "skill"]\nreps = 2'
    lab.write({"cohorts/2026w39/cohort.toml": f"date = 2026-09-27\n[[matrix]]\n{row}"})
    assert {key: cell.reps for key, cell in cells(lab).items()} == {"a/small/cold": 2, "a/small/skill": 2}
    assert list(cells(lab, eval=["b"], context=["cold"])) == ["b/small/cold"]


def test_the_default_cohort_is_the_newest_pinned_one_that_covers_the_suite(lab):
    lab.eval()
    lab.write({"evals/other/suite.toml": "", "cohorts/latest/cohort.toml": ""})
    lab.write({"cohorts/2026w45/cohort.toml": 'date = 2026-11-08\nsuites = ["other"]'})
    lab.write({"cohorts/2026w35/cohort.toml": "date = 2026-08-30"})
    assert make_plan(LabFolder(lab.root), RunOptions(suite=["demo"])).cohort.name == "2026w39"


def test_a_new_cohort_ends_on_its_sunday_and_keeps_the_matrix_but_no_overrides(lab):
    text = 'date = 2026-09-27\n\n[overrides.python]\nsix = "1.0"\n\n[[matrix]]\nsuite = "demo"\n'
    lab.write({"cohorts/2026w39/cohort.toml": text})
    config = create_cohort(lab.root / "cohorts/2027w01", LabFolder(lab.root).cohort(None)).config
    assert (config.date, config.matrix[0].suite, config.overrides.python) == (datetime.date(2027, 1, 10), "demo", {})
    assert "no such ISO week" in lab.refuses("lock", "2027w53")


def test_list_counts_an_evals_answers_and_calls_it_unproven_before_its_canary(lab):
    lab.eval("bare")
    lab.proven_eval("whole")
    (suite,) = json.loads(lab.cli("list", "--json").stdout)
    assert {each["eval"]: (each["proven"], each["answers"]) for each in suite["evals"]} == {
        "bare": (False, {"right": 0, "wrong": 0}),
        "whole": (False, {"right": 1, "wrong": 1}),
    }


def test_shared_starting_files_lie_under_an_evals_own(lab):
    lab.write({"a/one": "a", "a/two": "a", "b/two": "b", "b/three": "b"}, "evals/demo/starts")
    lab.eval(prompt="---\nstarts: [a, b]\n---\nGo.", files={"local/three": "own"})
    (cell,) = cells(lab).values()
    assert {name: file.data for name, file in cell.eval.start.items()} == {"one": b"a", "two": b"b", "three": b"own"}


@pytest.mark.parametrize("command", ["--help", "list"])
def test_a_quick_command_loads_no_heavy_library(starter, command):
    starter.env = {"PYTHONPROFILEIMPORTTIME": "1"}
    loaded = {line.rpartition("|")[2].strip() for line in starter.cli(command).stderr.splitlines()}
    assert "argparse" in loaded and not loaded & {"aiohttp", "docker", "duckdb", "anthropic", "openai", "rich"}


@pytest.mark.parametrize(
    ("day", "age", "week"), [("2027-01-04", "99 days", "2027w01"), ("2027-01-03", "98 days", "2026w53")]
)
def test_init_gives_its_cohorts_age_and_the_command_that_pins_today(tmp_path, monkeypatch, day, age, week):
    monkeypatch.setattr("cohortlab.lab.cohorts.today", lambda: datetime.date.fromisoformat(day))
    with listening_with((said := []).append):
        Lab.init(tmp_path / "new")
    assert f"as of 2026-09-27, which is {age} ago" in said[0] and said[0].endswith(f"  cohortlab lock {week}")


def test_init_overwrites_nothing(starter):
    starter.write({".gitignore": "mine"})
    assert "exists already" in starter.refuses("init", ".")
    assert (starter.root / ".gitignore").read_text() == "mine"


@pytest.mark.parametrize("line", ['ANTHROPIC_BASE_URL="http://proxy', "ANTHROPIC_BASE_URL: http://proxy", "sk-secret"])
def test_a_line_of_env_that_cannot_be_read_is_named_and_not_shown(lab, line):
    lab.eval()
    lab.write({".env": f"ANTHROPIC_API_KEY=k\n\n{line}\n"})
    said = lab.refuses("run", "--dry-run")
    assert ".env, line 3: is not NAME=value" in said and line not in said
