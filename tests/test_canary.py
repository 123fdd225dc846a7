import json

import pytest

from labs import PRINTS_42, REPO, WRITE_42, TestLab

pytestmark = pytest.mark.slow


def test_the_starter_suite_is_proven(starter):
    assert "green on 2026w39: 3 evals proven" in starter.cli("canary").stdout


def test_the_pixeltable_service_and_backfill_evals_are_proven():
    assert "green on 2026w39: 2 evals proven" in TestLab(REPO).cli("canary", "--eval", "u4,u5", "--fresh").stdout


def test_it_skips_what_is_unchanged_and_turns_red_when_an_answer_breaks(lab):
    lab.proven_eval("a")
    lab.proven_eval("b")
    assert "unchanged" not in lab.cli("canary").stdout
    lab.write({"evals/demo/b/answer/main.py": "print(43)\n"})
    for _ in range(2):
        said = lab.cli("canary", code=1).stdout
        assert "demo/a (unchanged)" in said and "answer fails prints_42" in said and "RED on 2026w39: demo/b" in said


def test_a_change_to_what_graders_share_is_proven_again(lab):
    lab.proven_eval(grader="from .shared import prints_42")
    shared = "from cohortlab.grading import contains\nprints_42 = contains('{}')"
    lab.write({"evals/demo/shared.py": shared.format(42)})
    lab.cli("canary")
    lab.write({"evals/demo/shared.py": shared.format(41)})
    assert "wrong/off_by_one should fail prints_42, and passes it" in lab.cli("canary", code=1).stdout


def test_a_grader_that_passes_an_untouched_workspace_is_red(lab):
    lab.eval(grader="no_pandas = ~contains('pandas')")
    assert "untouched passes every required check" in lab.cli("canary", code=1).stdout


def test_a_script_and_a_reply_are_part_of_an_answer(lab):
    grader = "ran = contains('mkdir', on='commands')\nmade = file_exists('a/b')\nsaid = contains('done', on='reply')"
    lab.eval(grader=grader, files={"answer/solve.sh": "mkdir a\r\ntouch a/b\r\n", "answer/REPLY.md": "Done."})
    said = lab.cli("canary").stdout
    assert "unproven demo/task" in said and "proved nothing" in said and "green" not in said


def test_an_expectation_must_name_a_real_check(lab):
    lab.proven_eval(files={"wrong/off_by_one/expect.toml": 'fails = ["print_42"]'})
    assert "no check 'print_42'. Did you mean 'prints_42'?" in lab.refuses("canary")


def test_no_grade_is_stored_from_a_grader_that_fails_its_own_answer(lab):
    lab.proven_eval()
    first = lab.command(WRITE_42)
    assert (first["outcome"], first["proven"]) == ("pass", True)
    lab.proven_eval(grader=PRINTS_42.replace("main.py", "mian.py"))
    assert lab.command(WRITE_42, code=1)["reason"] == "canary_failed"  # with no key, too
    lab.cli("regrade", "r1", "--run", "again", code=1)
    assert lab.results("again")["trials"][0]["reason"] == "canary_failed"
    assert lab.sql("SELECT run, outcome FROM measured WHERE origin = 'r1'") == [{"run": "r1", "outcome": "pass"}]
    # Here the failure is the finding.
    lab.cli("regrade", "r1", "--cohort", "2026w39", "--run", "replay")
    for trial in (*lab.results("replay")["trials"], *lab.run("--agent", "answer", "--reps", 1)):
        assert (trial["outcome"], trial["proven"]) == ("fail", False)


def test_an_eval_is_proven_only_once_its_canary_has_passed(lab):
    def proven():
        (listed,) = json.loads(lab.cli("list", "--json").stdout)[0]["evals"]
        return listed["proven"], lab.run("--agent", "answer", "--reps", 1)[0]["proven"]

    lab.proven_eval(grader="prints_42 = contains('42')")
    assert proven() == (False, False)
    lab.cli("canary")
    assert proven() == (True, True)
    lab.proven_eval(grader="prints_42 = contains('4')")
    assert lab.command(WRITE_42)["proven"] is False


def test_what_a_grader_reads_from_outside_its_suite_is_proven_again(lab):
    lab.write({"expected.py": "NUMBER = '42'", "data/number.txt": "42"})
    lab.proven_eval("imports", grader="from expected import NUMBER\nprints_42 = contains(NUMBER)")
    reads = """
        @functional
        def prints_42(work):
            assert (work.eval_dir / "../../../data/number.txt").read_text() in work.read("main.py")
    """
    lab.proven_eval("reads", grader=reads)
    places = PRINTS_42 + '        work.place("../../../more")\n        assert not work.exists("new")\n'
    lab.write({"more/old": ""})
    lab.proven_eval("places", grader=places)
    lab.cli("canary")
    assert lab.cli("canary").stdout.count("unchanged") == 3
    lab.write({"expected.py": "NUMBER = '430'", "data/number.txt": "430", "more/new": ""})
    assert [row["state"] for row in json.loads(lab.cli("canary", "--json", code=1).stdout)] == ["failed"] * 3


def test_a_grader_is_proven_on_the_packages_that_an_experiment_overrides(lab):
    experiments = "".join(
        f'[experiments.{name}]\nagent = "command"\npackages = {{ {pin} }}\n'
        for name, pin in (("usual", ""), ("old", '"python:six" = "1.16.0"'))
    )
    lab.suite(f'packages.python = ["six"]\n{experiments}')
    lab.proven_eval(files={"answer/main.py": "import six\nprint(42 * (six.__version__ != '1.16.0'))"})
    lab.cli("lock", "2026w39", "--suite", "demo")
    trials = lab.run("--command", WRITE_42, "--reps", 1, code=1)
    assert {each["experiment"]: each["reason"] for each in trials} == {"usual": None, "old": "canary_failed"}
