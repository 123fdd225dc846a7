import asyncio
import json
import shutil

import pytest

from cohortlab.history.comparison import Comparison
from cohortlab.reporting.bisect import Bisection
from cohortlab.studies.bisect.findings import SwapResult
from cohortlab.studies.bisect.narrowing import first_failing, narrow
from cohortlab.studies.bisect.swaps import Swap
from labs import ASK, PRINTS_42, WRITE_42
from provider import says
from records import cell, printed, write_run


def run_with(lab, name, overrides, *args):
    lab.write({"cohorts/2026w39/cohort.toml": f"date = 2026-09-27\n{overrides}"})
    lab.cli("lock", "2026w39", "--suite", "demo")
    lab.cli("run", "--run", name, "--reps", 1, *args)


def test_halving_skips_what_does_not_resolve_and_finds_an_interaction():
    async def passes(applied):
        return None if (3 in applied) != (7 in applied) else not {1, 5} <= applied

    harmless, guilty = asyncio.run(narrow(range(9), passes))
    assert guilty in ([1], [5]) and {1, 5} <= {*harmless, *guilty}


def test_changes_that_only_resolve_together_are_named_together():
    async def passes(applied):
        return None if (3 in applied) != (7 in applied) else 3 not in applied

    assert asyncio.run(narrow(range(9), passes))[1] == [3, 7]


def test_a_release_that_cannot_be_tried_stays_among_the_suspects():
    async def passes(release):
        return None if release == 5 else release < 5

    assert list(asyncio.run(first_failing(range(12), passes))) == [4, 5, 6]


def test_without_a_drop_or_saved_work_nothing_is_blamed(lab):
    write_run(lab, "a", cell(3, 3))
    write_run(lab, "b", cell(0, 3))
    assert "nothing to bisect" in printed(lab, "bisect", "b", "a")
    assert "No passing work of a is saved" in printed(lab, "bisect", "a", "b", code=3)
    assert "Did you mean 'task'" in lab.refuses("bisect", "a", "b", "--eval", "tsk")


@pytest.mark.parametrize(
    ("skill", "ending"),
    [
        ({}, "No swap alone shows a drop"),
        ({"run": None, "change": None}, "so these are not ruled out: skill in demo."),
        ({"ungraded": 1}, "so these are not ruled out: skill in demo."),
        ({"took_effect": False}, "so these are not ruled out: skill in demo."),
        ({"also_changed": ["harness"]}, "so these are not ruled out: skill in demo."),
    ],
)
def test_only_a_swap_that_ran_as_planned_clears_its_factor(skill, ending):
    usual = {"arm": "demo", "trials": 3, "price_usd": 1, "rehearsal": False, "run": "swap", "is_cause": False}
    usual |= {"change": 0, "low": -0.5, "high": 0.5, "ungraded": 0, "also_changed": [], "took_effect": True}
    swaps = [SwapResult("control", **usual), SwapResult("skill", **usual | skill)]
    assert ending in str(Bisection("a", "b", swaps=swaps, spent_usd=1))


@pytest.mark.parametrize(("graded", "is_cause"), [(10, True), (4, False)])
def test_a_swap_is_no_cause_if_its_missing_grades_could_undo_the_drop(lab, graded, is_cause):
    write_run(lab, "control", cell(10, 10))
    write_run(lab, "swap", cell(0, graded))
    outcome = Comparison.of(lab.root, "control", "swap")
    assert outcome.changes.dropped
    assert Swap("skill", outcome, reps=10, comparisons=2).drops_for_sure(outcome) == is_cause


@pytest.mark.slow
def test_work_whose_grading_calls_a_real_model_is_named_and_not_paid_for(lab, provider):
    lab.suite('app_models = ["claude-sonnet-4-5"]')
    lab.eval(grader=f"{PRINTS_42}        work.run({ASK!r})\n")
    lab.env, provider.respond = provider.env, says
    lab.command(WRITE_42), lab.command("true")
    assert "calls real models, which bisect does not pay for: demo/task" in printed(lab, "bisect", "r1", "r2", code=3)
    assert len(provider.requests) == 1


@pytest.mark.slow
def test_bisect_names_the_python_release_that_broke_saved_work(lab):
    lab.suite('[packages]\npython = ["itsdangerous", "six"]')
    lab.eval(files={"answer/main.py": "from itsdangerous import json\nprint(42)\n", "answer/store.db": b"\0"})
    run_with(lab, "a", '[overrides.python]\nitsdangerous = "2.0.1"\nsix = "1.15.0"', "--agent", "answer")
    lab.write({"cohorts/later/cohort.toml": 'date = 2026-09-27\n[overrides.python]\nitsdangerous = "2.1.1"'})
    shutil.copytree(lab.root / "cohorts/2026w39/locks", lab.root / "cohorts/later/locks")
    lab.cli("lock", "later", "--suite", "demo")
    lab.cli("regrade", "a", "--cohort", "later", "--run", "b")
    text = printed(lab, "bisect", "a", "b")
    assert "Cause: itsdangerous 2.0.1 -> 2.1.0 Breaks" in text and "cannot import name 'json'" in text
    assert "data format" in text and "six" not in text and "Model spend: $0.00" in text
    assert {path.name for path in (lab.root / "results").iterdir()} == {"a", "b"}


@pytest.mark.slow
def test_bisect_names_an_npm_release(lab):
    packages = '[packages]\nnpm = ["ms", "escape-string-regexp"]'
    grader = '@functional\ndef runs(work):\n    work.run("node main.js").check()'
    lab.eval(grader=grader, files={"answer/main.js": 'require("assert").equal(require("ms")("1w"), undefined)'})
    for name, ms, other in (("a", "2.0.0", "1.0.4"), ("b", "2.1.1", "1.0.5")):
        pins = f'{{"npm:ms" = "{ms}", "npm:escape-string-regexp" = "{other}"}}'
        lab.suite(f"{packages}\n[experiments.pinned]\nagent = 'answer'\npackages = {pins}")
        run_with(lab, name, "")
    assert list(json.loads(lab.cli("compare", "a", "b", "--json").stdout)["factors"]) == ["packages"]
    (culprit,) = json.loads(lab.cli("bisect", "a", "b", "--json").stdout)["culprits"]
    assert (culprit["change"], culprit["alongside"], culprit["data_format"]) == ("ms 2.0.0 -> 2.1.0", [], False)


@pytest.mark.slow
def test_when_the_work_still_passes_a_swap_finds_the_factor(lab, provider):
    """The swaps need the lab's own agent, and the judge that the runs were given."""
    agent = """
        from cohortlab.agents.command import Command
        class Agent(Command):
            async def work(self, job):
                shell = "if grep -rq forty-two ~ . ; then echo 'print(42)' > main.py; fi"
                return await job.container.execute(["bash", "-c", shell], job.stdout, job.stderr)
    """
    options = ("--agent", "own:Agent", "--context", "skill", "--concurrency", 2, "--judge-model", "claude-sonnet-4-5")
    lab.write({"own.py": agent})
    lab.eval(grader=f'{PRINTS_42}    is_tidy = judge("Is it tidy?")\n')
    lab.env, provider.respond = provider.env, lambda request: says(request, '{"reason": "It is.", "yes": true}')
    lab.skill()
    lab.cli("run", "--run", "a", "--model", "one", *options)
    lab.skill(body="The number is seven.")
    lab.cli("run", "--run", "b", "--model", "two", *options)
    assert "To run these 12 trials" in printed(lab, "bisect", "a", "b")
    found = json.loads(lab.cli("bisect", "a", "b", "--budget", 1, "--json").stdout)
    assert {swap["factor"]: (swap["change"], swap["is_cause"]) for swap in found["swaps"]} == {
        "control": (0, False),
        "model": (0, False),
        "skill": (-1, True),
    }
