"""A lab is the same lab whatever line ends its checkout has, and data keeps those that it is meant to have."""

import pytest

from cohortlab import files
from cohortlab.files import File, digest, read_tree
from cohortlab.lab.folder import LabFolder
from labs import TestLab
from sdks import commit_all, git

PICTURE = b"\x89PNG\r\n\x1a\r\n"
EXPORT = b"a,b\r\n1,2\r\n"


def crlf_clone(lab):
    commit_all(lab.root)
    git(lab.root.parent, "-c", "core.autocrlf=true", "clone", lab.root.name, "clone")
    return TestLab(lab.root.parent / "clone")


def save_with_crlf(folder):
    for path in folder.rglob("*"):
        if path.is_file() and b"\r" not in path.read_bytes():
            path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))


def start_hash(lab):
    return LabFolder(lab.root).suite("demo").evals[0].start_hash


def test_a_checkout_is_read_as_it_was_committed(lab):
    given = {"plain.csv": b"a\n1\n", "export.csv": EXPORT, "é.png": PICTURE, "old.txt": b"caf\xe9\n", "a.bat": b"x\n"}
    lab.write({**given, ".gitattributes": "*.bat eol=crlf\n"}, "data")
    clone = crlf_clone(lab)
    assert (clone.root / "data/plain.csv").read_bytes() == b"a\r\n1\r\n"
    read = {name: file.data for name, file in read_tree(clone.root / "data", skip=[".gitattributes"]).items()}
    assert read == given | {"a.bat": b"x\r\n"}


def test_a_new_lab_is_checked_out_unconverted(starter, tmp_path):
    assert b"\r" not in (crlf_clone(starter).root / "Makefile").read_bytes()
    starter.write({".gitattributes": "* text=auto\n"}, "../other")
    starter.cli("init", tmp_path / "other")
    assert (tmp_path / "other/.gitattributes").read_text() == "* text=auto\n"


def test_a_copy_without_git_has_the_same_starting_state_and_scripts_that_run(lab):
    given = {"local/a.csv": "a\n1\n", "local/run": "#!/bin/sh\nls\n", "local/b.sh": "ls\n"}
    lab.eval(prompt="Do it.\n", files=given)
    before = start_hash(lab)
    save_with_crlf(lab.root / "evals")
    assert start_hash(lab) == before
    assert [file.data for file in read_tree(lab.root / "evals/demo/task/local").values()] == [
        b"a\r\n1\r\n",
        b"ls\n",
        b"#!/bin/sh\nls\n",
    ]


def test_crlf_in_the_data_of_an_lf_lab_is_another_starting_state(lab):
    lab.eval(prompt="Do it.\n", files={"local/a.csv": EXPORT.replace(b"\r", b"")})
    before = start_hash(lab)
    lab.write({"evals/demo/task/local/a.csv": EXPORT})
    assert (before, start_hash(lab)) == ("1fd378440e1198d2", "91c505005b870674")


def test_only_text_hashes_alike_with_either_line_end():
    assert digest({"a": File("é\r\n".encode())}) == digest({"a": File("é\n".encode())}) == "882637e0338dd3cf"
    assert files.exact_digest(b"a\r\n") != files.exact_digest(b"a\n") == digest(b"a\n")
    for data in (PICTURE, b"\0\r\n", b"a\r\nb\n", b"a\rb\r\n"):
        assert digest(data) == files.exact_digest(data)


@pytest.mark.slow
def test_a_crlf_checkout_gives_the_same_trials_and_grades(lab):
    grader = """
        @functional
        def adds_up(work):
            work.place("withheld")
            assert work.read_bytes("export.csv") == b"a,b\\r\\n1,2\\r\\n"
            assert work.run("sh check.sh").check().stdout == "42\\n"
    """
    given = {"local/export.csv": EXPORT, "local/number": "40\n", "withheld/check.sh": "cat sum\n"}
    lab.eval(grader=grader, prompt="Add them.\nSave the sum.\n", files=given)
    lab.skill()
    lab.write({"evals/demo/skills/answers/two": "#!/bin/sh\necho 2\n", "evals/demo/skills/answers/more.md": "Two.\n"})
    (lab.root / "evals/demo/skills/answers/two").chmod(0o755)
    shell = "echo $(($(cat number) + $(~/.agents/skills/answers/two))) > sum"
    clone = crlf_clone(lab)
    (first,), (second,) = (each.run("--command", shell, "--context", "skill", "--reps", 1) for each in (lab, clone))
    same = ("trial_id", "task_hash", "start_hash", "context_hash", "grader_hash", "env_id", "outcome")
    assert [second[key] for key in same] == [first[key] for key in same] and first["outcome"] == "pass"
