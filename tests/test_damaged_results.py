"""What merges, copies, kills and bad disks do to stored results changes no figure unnoticed."""

import json
import os
import random
import shutil
from xml.etree import ElementTree

import pytest

from records import ask, cell, query, trial, write_run


def rows(lab, sql):
    return [tuple(row.values()) for row in query(lab, sql)]


def on(day, hour=12):
    return f"2026-10-{day:02}T{hour:02}:00:00Z"


def work(passes, day, n=4, **fields):
    """As runs of one plan have them: the same ids each time, and times of their own."""
    trials = cell(passes, n, cost_usd=1, score=1, started_at=on(day, 13), **fields)
    return [{**each, "trial_id": f"id{each['rep']}"} for each in trials]


def trend_and_spend(lab):
    sql = "SELECT sum(passes), sum(n), (SELECT sum(spent_usd) FROM runs), (SELECT sum(cost_usd) FROM runs) FROM weekly"
    ((passes, n, spent, cost),) = rows(lab, sql)
    assert spent == cost
    return passes, n, spent


def test_a_trial_that_a_merge_left_twice_counts_once(lab):
    trials = work(1, 1)
    before_the_resume = trial("infra_error", reason="no_credit", rep=2, trial_id="id2", cost_usd=0.5)
    write_run(lab, "a", [*trials, trials[0], trials[0], before_the_resume], planned=4)
    assert trend_and_spend(lab) == (1, 4, 4)
    assert "1/4 passed" in ask(lab, "scorecard", "--fail-under", 0.5, code=1).stderr
    assert len(json.loads(ask(lab, "export", "agent-scores").stdout)) == 4


def test_records_that_disagree_or_exceed_the_plan_are_named(lab):
    write_run(lab, "twice", [*work(1, 1), work(4, 2)[3]], planned=4)
    assert "2 different records of demo/task, e, cold, rep 4" in ask(lab, "scorecard", "twice", code=2).stderr
    write_run(lab, "more", work(1, 1), planned=3)
    assert "planned 3 trials and has 4 records" in ask(lab, "scorecard", "more").stdout
    lab.write({"results/conflict/results.json": '{"trials":[\n<<<<<<< HEAD\n=======\n>>>>>>> theirs\n]}'})
    assert "merge conflict" in ask(lab, "scorecard", "conflict", code=2).stderr


def test_missing_records_are_named_and_pass_no_gate(lab):
    write_run(lab, "whole", work(3, 1), planned=4, started_at=on(1))
    write_run(lab, "a", work(3, 2)[:3], planned=4, started_at=on(2))
    said = ask(lab, "scorecard", "--fail-under", 0.9, "--junit", "j.xml", code=3)
    assert "no record of 1 planned trial" in said.stdout and "1 missing; the rate could be 75% to 100%" in said.stdout
    assert "warning" in said.stderr and "both sides of the floor" in said.stderr
    assert "unfinished" in ElementTree.parse(lab.root / "j.xml").find("*/*/skipped").text
    assert (
        "a (3 of 4)" in ask(lab, "sql", "FROM weekly").stderr and "a (3 of 4)" in ask(lab, "scorecard", "--all").stdout
    )
    assert "no record of 1 planned trial" in ask(lab, "compare", "whole", "a").stdout
    assert rows(lab, "SELECT run, missing, finished FROM runs ORDER BY run") == [("a", 1, False), ("whole", 0, True)]


def test_a_copied_run_counts_once_and_another_run_of_its_plan_counts_too(lab):
    results = lab.root / "results"
    write_run(lab, "a", work(1, 1), started_at=on(1))
    write_run(lab, "second", work(2, 2), started_at=on(2))
    write_run(lab, "imported", cell(1, 1, cost_usd=2), kind="import", source="clerk", started_at=None)
    for name in ("a", "imported"):
        shutil.copytree(results / name, results / f"{name} copy")
    assert trend_and_spend(lab) == (4, 9, 10)
    assert "a copy (the same as a)" in ask(lab, "sql", "FROM trials").stderr
    assert "1 of 4 passed" in (said := ask(lab, "scorecard", "a copy").stdout) and "the same run as a" in said
    assert "count twice" in ask(lab, "scorecard", "a", "a copy", "--by", "agent", code=2).stderr

    regraded = work(4, 1, judge_cost_usd=0.25)
    write_run(lab, "again", regraded, kind="regrade", source="a copy", started_at=on(3))
    shutil.copytree(results / "again", results / "again copy")
    assert trend_and_spend(lab) == (7, 9, 11)
    shutil.rmtree(results / "a")
    assert trend_and_spend(lab) == (7, 9, 11)


def test_a_copy_that_was_resumed_adds_only_its_new_work(lab):
    first = work(1, 1, n=2)
    failed = trial("infra_error", reason="no_credit", rep=3, trial_id="id3", cost_usd=0.5, started_at=on(1, 14))
    write_run(lab, "a", [*first, failed], planned=4, started_at=on(1), finished_at=None)
    write_run(lab, "resumed", [*first, *work(4, 2)[2:]], planned=4, started_at=on(1))
    assert trend_and_spend(lab) == (3, 4, 4)
    assert rows(lab, "SELECT count(*) FROM measured") == [(4,)]
    assert "Published resumed:" in ask(lab, "publish").stderr


def test_a_regrade_follows_its_work_when_the_run_is_renamed_and_its_name_is_taken(lab):
    write_run(lab, "a", work(1, 1), started_at=on(1))
    write_run(lab, "again", work(2, 1), kind="regrade", source="a", started_at=on(2))
    (lab.root / "results/a").rename(lab.root / "results/old")
    assert trend_and_spend(lab) == (2, 4, 4)
    write_run(lab, "a", work(4, 8), started_at=on(8))
    weeks = [("2026-09-28", 2, 4), ("2026-10-05", 4, 4)]
    assert rows(lab, "SELECT week, passes, n FROM weekly ORDER BY week") == weeks
    shutil.rmtree(lab.root / "results/old")
    assert rows(lab, "SELECT week, passes, n FROM weekly ORDER BY week") == weeks


NEVER_RUN = trial("not_run", reason="interrupted", rep=4)


@pytest.mark.parametrize(
    ("source", "trials", "fields"),
    [
        ({"finished_at": None}, work(3, 1), {"kind": "regrade", "source": "a"}),
        (None, work(3, 1, n=3), {"kind": "regrade", "source": "a", "planned": 4}),
        (None, [*work(3, 1, n=3), NEVER_RUN], {"kind": "regrade", "source": "a", "planned": 4}),
        (None, work(3, 1, n=3), {"finished_at": None, "planned": 4}),
    ],
)
def test_an_unfinished_run_or_its_regrade_is_published_only_by_name_and_marked(lab, source, trials, fields):
    if source:
        write_run(lab, "a", work(1, 1), started_at=on(1), **source)
    write_run(lab, "part", trials, started_at=on(2), **fields)
    assert "unfinished" in ask(lab, "scorecard", "--fail-under", 0.1, code=3).stdout
    for command in ("publish", "export"):
        assert "part, is unfinished" in ask(lab, command, code=2).stderr
    assert not (lab.root / "RESULTS.md").exists()
    ask(lab, "publish", "--run", "part")
    ask(lab, "view", "--out", "report.html")
    marks = {"README.md": "**Unfinished run. ", "results/chart.svg": "(unfinished)", "report.html": "not finished"}
    assert all(mark in (lab.root / name).read_text() for name, mark in marks.items())
    assert json.loads(ask(lab, "export", "llm-scores", "--run", "part").stdout)[0]["label"] == "e (unfinished)"


def test_a_regrade_of_a_part_gives_way_to_the_run_once_that_is_finished(lab):
    left_out = trial("not_run", reason="canary_failed", eval="broken")
    write_run(lab, "a", [*work(3, 1), left_out], planned=5, started_at=on(1))
    write_run(lab, "part", work(2, 1, n=2), kind="regrade", source="a", planned=5, started_at=on(2))
    assert "Published a:" in ask(lab, "publish").stderr


@pytest.mark.parametrize("damage", ["cut", "emptied", "lost"])
def test_no_command_takes_the_run_before_a_damaged_one_for_the_latest(lab, damage):
    write_run(lab, "good", work(4, 1), started_at=on(1))
    write_run(lab, "newest", work(0, 2), started_at=on(2))
    lab.write({".gitignore": "*\n", "trials/demo/trial.json": "{}"}, "results/newest")
    file = lab.root / "results/newest/results.json"
    file.write_bytes(file.read_bytes()[: 900 if damage == "cut" else 0])
    if damage == "lost":
        file.unlink()
    for path in (file.with_name("trials"), *file.parent.glob("*.json")):
        os.utime(path, (1_791_000_000, 1_791_000_000))  # 3 October 2026
    commands = (["scorecard", "--fail-under", 0.9], ["status"], ["publish"], ["export"])
    for command in (*commands, ["view", "--out", "report.html"], ["scorecard", "--by", "agent"]):
        assert "The run newest may be the latest" in ask(lab, *command, code=2).stderr
    ask(lab, "scorecard", "good", "--fail-under", 0.9)
    write_run(lab, "later", work(4, 5), started_at=on(5))
    said = ask(lab, "scorecard", "--fail-under", 0.9)
    assert "Run later" in said.stdout and "Left out results/newest" in said.stderr


def test_a_database_that_is_cut_or_overwritten_is_rebuilt(lab):
    write_run(lab, "a", [*work(1, 1), *cell(3, 3, context="skill")])
    right, file, chance = ask(lab, "scorecard").stdout, lab.root / ".cohortlab/history.duckdb", random.Random(1)
    for share in (0, 0.3, 0.6, 0.99):
        os.truncate(file, int(file.stat().st_size * share))
        assert ask(lab, "scorecard").stdout == right
        with file.open("r+b") as stream:
            stream.seek(int(file.stat().st_size * share))
            stream.write(chance.randbytes(4096))
        write_run(lab, "older", cell(1, 1), started_at="2026-01-01T12:00:00Z")  # an update starts from that file
        assert ask(lab, "scorecard").stdout == right
