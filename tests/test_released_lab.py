"""What users stored with a164cc2 opens whole. released_lab/README.md describes the lab."""

import json
import tarfile

import pytest

from labs import REPO, TestLab, checks
from records import query

FIXTURE = REPO / "tests/released_lab"


@pytest.fixture
def released(tmp_path):
    with tarfile.open(FIXTURE / "lab.tar.xz") as archive:
        archive.extractall(tmp_path / "released lab", filter="data")
    return TestLab(tmp_path / "released lab")


def comparable(rows, columns):
    """A sum's last digits depend on the order of its terms."""
    rows = json.loads(json.dumps(rows), parse_float=lambda text: round(float(text), 9))
    return sorted(json.dumps({column: row[column] for column in columns}) for row in rows)


def grades(lab, run):
    trials = lab.results(run)["trials"]
    return {each["trial_id"]: (each["outcome"], each["score"], checks(each)) for each in trials}


def test_every_view_gives_the_figures_that_it_gave(released):
    views = json.loads((FIXTURE / "views.json").read_text())
    assert len(views) == 10 and all(views.values())
    for view, rows in views.items():
        assert comparable(query(released, f"FROM {view}"), rows[0]) == comparable(rows, rows[0]), view


def test_its_regrade_of_a_killed_run_is_not_taken_for_a_finished_one(released):
    finished = query(released, "SELECT run FROM runs WHERE finished ORDER BY run")
    assert [row["run"] for row in finished] == ["imported", "rehearsal", "service"]
    assert "killed-again, is unfinished" in released.refuses("publish")


def test_the_range_of_a_regrades_lift_takes_in_the_trials_that_kept_the_old_graders_hash(released):
    ranges = query(released, "SELECT ungraded, worst, best FROM lift WHERE run LIKE 'measured%'")
    assert ranges == [{"ungraded": 3, "worst": 0, "best": 0.75}] * 2


@pytest.mark.slow
def test_its_work_regrades_with_no_flip_and_no_key(released):
    for run, code in (("measured-again", 3), ("service", 0)):  # 3, for the trials that never had work to grade
        done = released.cli("regrade", run, "--run", f"{run}-today", "--json", code=code)
        assert json.loads(done.stdout)["flipped"] == []
        assert grades(released, f"{run}-today") == grades(released, run)


@pytest.mark.slow
def test_its_unfinished_run_resumes_and_pays_for_no_trial_twice(released, provider):
    released.env, before = provider.env, grades(released, "killed")
    released.cli("run", "--run", "killed", "--skip-existing")
    assert before.items() <= grades(released, "killed").items() and len(provider.requests) == 2
    assert released.sql("SELECT context, passes, n FROM scorecard WHERE run = 'killed' ORDER BY context") == [
        {"context": "cold", "passes": 0, "n": 2},
        {"context": "skill", "passes": 2, "n": 2},
    ]
