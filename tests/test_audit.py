"""`cohortlab audit`, on real containers."""

import json

import pytest

import cohortlab

pytestmark = pytest.mark.slow

ANSWER = "import sys\n\nprint(min(int(sys.argv[1]), 100))\n"
CAPS = """
    @functional
    def caps(work):
        for given, expected in CASES:
            assert work.run(f"python main.py {given}").check().stdout.strip() == str(expected)
"""


def capping(lab, *cases):
    lab.eval(
        grader=f"    CASES = {cases}\n{CAPS}",
        prompt="Print the argument, or 100 if it is more.",
        files={"answer/main.py": ANSWER},
    )


def audit(lab, *args, code=0):
    return json.loads(lab.cli("audit", "--json", "--repeats", 1, *args, code=code).stdout)


def listed(lab):
    return json.loads(lab.cli("list", "--json").stdout)[0]["evals"][0]["audit"]


def test_an_audit_leads_from_a_grader_that_a_constant_passes_to_a_sound_one(lab):
    capping(lab, (7, 7))
    assert listed(lab) is None
    text = lab.cli("audit", "--repeats", 1, code=1).stdout
    assert (
        "A lazy answer passes: a constant printed." in text and "caught 3 of 4 lazy answers and 1 of 2 mutants" in text
    )
    assert "- print(min(int(sys.argv[1]), 100))\n      + print(min(int(sys.argv[1]), 101))" in text
    assert listed(lab) == {"passed": False, "stale": False, "caught": 1, "mutants": 2}

    capping(lab, (7, 7), (8, 8))
    assert listed(lab)["stale"]
    (survivor,) = [each for each in audit(lab)["evals"][0]["mutants"] if each["verdict"] == "passed"]
    assert (
        "1 of 2 mutants were caught, which is under 90%"
        in lab.cli("audit", "--repeats", 1, "--fail-under", 0.9, code=1).stdout
    )

    lab.write({"evals/demo/task/audit.toml": f'[equivalent]\n{survivor["id"]} = "Nobody counts."\n00000000 = "Gone."'})
    found = audit(lab, "--fail-under", 1)
    assert (found["total"]["mutants"], found["total"]["with_equivalent"]) == ([1, 1], [1, 2])
    assert "names 00000000" in found["evals"][0]["notes"][0]

    lab.cli("audit", "--keep", survivor["id"])
    assert f"wrong/mutant_{survivor['id']} passes every required check" in lab.cli("canary", code=1).stdout
    capping(lab, (7, 7), (500, 100))
    lab.cli("canary")
    assert "Recorded as equivalent, and yet it fails" in lab.cli("audit", "--repeats", 1).stdout
    assert listed(lab) == {"passed": True, "stale": False, "caught": 1, "mutants": 1}


def test_a_grader_that_only_reads_is_fooled_and_a_task_may_have_no_input(lab):
    answer = {"answer/main.py": "import json\n\nprint(json.dumps(42))\n"}
    lab.eval("reads", grader='uses = contains("json")', prompt="Print 42 with json.", files=answer)
    lab.eval("fixed", files={**answer, "audit.toml": 'no_input = "It takes none."'})
    lab.eval("unanswered")
    found = audit(lab, "--mutants", 0, code=1)
    passed = {
        each["eval"]: [lazy["name"] for lazy in each["lazy"] if lazy["verdict"] == "passed"] for each in found["evals"]
    }
    assert passed == {"demo/fixed": [], "demo/reads": ["imports alone", "the prompt echoed"]}
    assert found["without_an_answer"] == ["demo/unanswered"]
    assert (
        "no mutant was graded"
        in lab.cli("audit", "--eval", "fixed", "--mutants", 0, "--fail-under", 0.5, code=1).stdout
    )


def test_checks_that_vary_fail_the_audit_and_unchanged_cases_are_not_graded_again(lab, tmp_path):
    (tally := tmp_path / "gradings").mkdir()
    grader = f"""
        import os, uuid

        @functional
        def runs(work):
            os.mkdir("{tally}/" + uuid.uuid4().hex)
            work.run("python main.py").check()

        @advisory
        @functional
        def comes_first(work):
            assert os.system("mkdir {tmp_path}/first") == 0
    """
    lab.eval(grader=grader, files={"answer/main.py": "print(42)\n"})
    for _ in range(2):
        found = cohortlab.Lab(lab.root).audit()
        assert "Flaky: answer passes comes_first in 1 of 3 gradings." in str(found)
        assert (found.exit_code, len(list(tally.iterdir()))) == (1, 3)
    lab.cli("audit", "--fresh", "--mutants", 0, code=1)
    assert len(list(tally.iterdir())) > 6


def test_a_mutant_that_hangs_is_not_counted_and_one_that_crashes_does_not_still_run(lab):
    answer = "import time\n\nwaited = time.sleep(ord('\\u9999') if [] else len([]))\nprint(int('42'))\n"
    answer += "only = [(None,)][False]\n"
    lab.eval(files={"answer/main.py": answer, "audit.toml": 'no_input = "It takes none."'})
    found = audit(lab, "--mutants", 20)
    hung = [each["diff"].splitlines()[-1] for each in found["evals"][0]["mutants"] if each["verdict"] == "no_grade"]
    assert len(hung) == 1 and "if not ([])" in hung[0]
    assert [found["total"][key] for key in ("not_counted", "mutants", "still_run")] == [1, [3, 3], [2, 2]]


def test_a_mutant_that_a_test_runner_catches_still_runs(lab):
    grader = """
        @functional
        def passes_its_test(work):
            work.run("python -c 'import main; assert main.limit == 5'").check()
    """
    lab.eval(grader=grader, files={"answer/main.py": "limit = 5\n"})
    assert audit(lab)["total"]["still_run"] == [1, 1]


def test_a_server_that_has_ended_and_left_no_process_fails_at_once(lab):
    grader = """
        @functional
        def serves(work):
            work.serve("python server.py", timeout=800)
    """
    lab.eval(grader=grader)
    (check,) = lab.command("touch server.py")["checks"]
    assert "`python server.py` ended with code 0" in check["detail"]


def test_what_cannot_be_audited_is_refused_with_its_cause(lab):
    lab.eval()
    assert "Add answer/ to demo/task" in lab.refuses("audit")
    lab.proven_eval(files={"audit.toml": 'no_input = ""'})
    assert "audit.toml: no_input" in lab.refuses("audit")
    assert "no answer has the mutant 'abc'" in lab.refuses("audit", "--keep", "abc")
    assert "--mutants: is a whole number" in lab.refuses("audit", "--mutants=-1")
