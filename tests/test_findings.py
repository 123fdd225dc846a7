"""What every output must say: harm, the range left by ungraded trials, and what the lab's author has to mend."""

import json

import pytest

from records import ask, cell, query, trial, write_run


def outputs(lab):
    """Each form of the latest run's scorecard, as plain text."""
    texts = {"terminal": ask(lab, "scorecard", "--summary", "summary.md").stdout}
    ask(lab, "publish")
    ask(lab, "view", "--out", "report.html")
    for name in ("summary.md", "RESULTS.md", "README.md", "report.html", "results/chart.svg"):
        texts[name] = (lab.root / name).read_text().replace("\\", "")
    return texts


def lacking(texts, words):
    return {name for name, text in texts.items() if words not in text}


def test_harm_is_named_in_every_output_and_before_the_band(lab):
    for name, (cold, skill) in {"helps": (0, 10), "unclear": (5, 4), "hurts": (10, 0)}.items():
        trials = [*cell(cold, 10, score=1), *cell(skill, 10, context="skill", score=0)]
        write_run(lab, name, trials, started_at=f"2026-10-0{1 + (name == 'hurts')}T12:00:00Z")
    assert query(lab, "SELECT count(*) AS n FROM lift WHERE direction = run") == [{"n": 3}]
    texts = outputs(lab)
    assert lacking(texts, "It hurts") == {"results/chart.svg"}  # which shows rates alone
    assert "It hurts, and the verdict is unsupported" in texts["terminal"]
    assert "The skill hurts: the pass rate fell from 100% to 0%" in texts["README.md"]
    assert json.loads(ask(lab, "scorecard", "--json").stdout)["lift"][0]["direction"] == "hurts"
    assert json.loads(ask(lab, "export", "llm-scores").stdout)[0]["skillsDirection"] == "hurts"


def test_a_comparison_has_a_direction_and_a_range(lab):
    write_run(lab, "a", cell(10, 10))
    write_run(lab, "b", [*cell(0, 8), trial("infra_error"), trial("unverified")])
    found = json.loads(ask(lab, "compare", "a", "b", "--json").stdout)
    assert (found["direction"], found["cells"][0]["direction"]) == ("hurts", "hurts")
    assert (found["ungraded"], found["worst"], found["best"]) == (2, -1, -0.8)
    said = ask(lab, "compare", "b", "a").stdout
    assert "the change helps" in said and "could be +80 to +100 points" in said


def test_ungraded_trials_give_the_range_that_a_rate_and_a_lift_could_have(lab):
    lost = [trial(outcome, context="skill") for outcome in ("infra_error", "unverified") * 6]
    write_run(lab, "a", [*cell(6, 15), *cell(8, 8, context="skill"), *lost])
    assert query(lab, "SELECT ungraded, pass_worst, pass_best FROM weekly ORDER BY context") == [
        {"ungraded": 0, "pass_worst": 0.4, "pass_best": 0.4},
        {"ungraded": 12, "pass_worst": 0.4, "pass_best": 1},
    ]
    assert query(lab, "SELECT direction, worst, best FROM lift") == [
        {"direction": "helps", "worst": 0, "best": pytest.approx(0.6)}
    ]
    texts = outputs(lab)
    assert lacking(texts, "could be 40% to 100%") == {"README.md"} and "40% to 74%" in texts["README.md"]
    assert lacking(texts, "could be 0 to +60 points, so its direction is in doubt") == {"results/chart.svg"}
    assert len(lacking(texts, "40% to 40%")) == len(texts)
    assert "warning. 14/23 passed" in ask(lab, "scorecard", "--fail-under", 0.5).stderr


def test_the_author_is_told_of_skills_listed_by_name_and_of_a_graders_fault(lab):
    undescribed = cell(1, 2, context="skill", agent="codex", listed_by_name=["answers"], skills_loaded=[])
    broken = trial("infra_error", reason="grader_error", detail="grader.py, line 3: NameError")
    write_run(lab, "a", [*undescribed, broken])
    texts = outputs(lab)
    for words in ("codex listed this skill by name alone", "answers (2 trials)", "give fewer", "Mend the grader"):
        assert lacking(texts, words) == {"results/chart.svg"}
    assert "### The grader failed: 1 trial" in texts["RESULTS.md"] and "Reword" not in texts["RESULTS.md"]
    assert "could be" not in "".join(line for line in texts["terminal"].splitlines() if line.startswith("skill"))
