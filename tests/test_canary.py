import pytest

from labs import REPO, TestLab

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
    assert "unproven demo/task" in lab.cli("canary").stdout


def test_an_expectation_must_name_a_real_check(lab):
    lab.proven_eval(files={"wrong/off_by_one/expect.toml": 'fails = ["print_42"]'})
    assert "no check 'print_42'. Did you mean 'prints_42'?" in lab.refuses("canary")
