import json

import pytest

from records import cell, environment, printed, write_run

SETUP = {
    "model": "m1",
    "agent_version": "1.0",
    "task_hash": "t",
    "grader_hash": "g",
    "context_parts": {"skill:s": "1", "mcp:m": "1"},
    "limits": {"timeout": 600},
}


def compared(lab, passes=0, environments=None, **changed):
    write_run(lab, "a", cell(10, 10, **SETUP), environments=[environment("env1", "npm", sdk="0.1", cli="1.0")])
    later = environments or [environment("env1", "npm", sdk="0.1", cli="1.0")]
    write_run(lab, "b", cell(passes, 10, **SETUP | changed), environments=later)
    return json.loads(lab.cli("compare", "a", "b", "--json").stdout)


@pytest.mark.parametrize(
    ("cause", "detail", "changed"),
    [
        ("model", "m1 -> m2", {"model": "m2", "experiment": "e+m2"}),
        ("skill", "s changed", {"context_parts": {"skill:s": "2", "mcp:m": "1"}}),
        ("MCP server", "m removed", {"context_parts": {"skill:s": "1"}}),
        ("prompt", "demo/task", {"task_hash": "new"}),
        ("grader", "demo/task", {"grader_hash": "new"}),
        ("image recipe", "the setup script or Dockerfile of demo", {"settings": {"image_recipe": "new"}}),
        ("limits", "timeout 600 -> 60", {"limits": {"timeout": 60}}),
        (
            "packages",
            "sdk 0.1 -> 0.2",
            {"env_id": "2", "environments": [environment("2", "npm", sdk="0.2", cli="1.0")]},
        ),
        (
            "agent CLI",
            "command 1.0 -> 2.0",
            {"env_id": "2", "agent_version": "2.0", "environments": [environment("2", "npm", sdk="0.1", cli="2.0")]},
        ),
    ],
)
def test_the_only_factor_that_differs_is_the_cause(lab, cause, detail, changed):
    found = compared(lab, **changed)
    assert (found["cause"], found["factors"], found["change"]) == (cause, {cause: [detail]}, -1)


def test_two_factors_are_confounded(lab):
    assert compared(lab, model="m2", grader_hash="new")["cause"] is None
    assert "confounded: model, grader" in printed(lab, "compare", "a", "b")


def test_noise_has_no_cause_and_no_difference_leaves_the_provider_or_chance(lab):
    assert compared(lab, passes=9, model="m2")["cause"] is None
    assert "Nothing moved beyond noise" in printed(lab, "compare", "a", "b")
    assert compared(lab)["attribution"] == "provider_or_chance"


def test_runs_with_no_cell_in_common_are_refused(lab):
    write_run(lab, "a", cell(1, 1))
    write_run(lab, "b", cell(1, 1, eval="other"))
    assert "nothing can be compared" in lab.refuses("compare", "a", "b")


@pytest.mark.parametrize(("cold", "skill", "cause"), [(0, 10, None), (0, 0, None), (10, 0, "skill")])
def test_a_factor_is_no_cause_of_a_drop_in_cells_that_it_never_touched(lab, cold, skill, cause):
    write_run(lab, "a", cell(10, 10) + cell(10, 10, context="skill", context_parts={"skill:s": "1"}))
    write_run(lab, "b", cell(cold, 10) + cell(skill, 10, context="skill", context_parts={"skill:s": "2"}))
    assert json.loads(lab.cli("compare", "a", "b", "--json").stdout)["cause"] == cause


@pytest.mark.slow
def test_an_edit_to_the_setup_script_is_blamed_on_the_image_and_not_the_grader(lab):
    lab.suite("setup = 'setup.sh'")
    lab.eval()
    for number in (42, 41):
        lab.write({"evals/demo/setup.sh": f"echo 'print({number})' > /opt/main.py\n"})
        lab.run("--command", "cp /opt/main.py .", "--reps", 3)
    lab.cli("regrade", "r1", "--run", "again")
    assert json.loads(lab.cli("compare", "r1", "r2", "--json").stdout)["cause"] == "image recipe"
    assert list(json.loads(lab.cli("compare", "r1", "again", "--json").stdout)["factors"]) == ["image recipe"]
    assert json.loads(lab.cli("compare", "again", "r2", "--json").stdout)["factors"] == {}
