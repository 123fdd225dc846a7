"""What is read from folders and repositories: today's files, all of them, and nothing of a lab or its secrets."""

import pytest

from cohortlab.environments.recipes import files_beside
from cohortlab.environments.source_files import read_origin
from cohortlab.errors import LabError
from cohortlab.lab.folder import LabFolder
from cohortlab.lab.packages import Origin, read_source
from sdks import commit_all, git

SKILL = "---\nname: acme\ndescription: Use it for numbers.\n---\nForty-two.\n"


@pytest.fixture
def sdk(lab, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    attributes = "docs export-ignore\nversion export-subst\n"
    lab.write({"number": "1", "docs": "Read me\n", "version": "$Format:%H$", ".gitattributes": attributes}, "../sdk")
    commit_all(tmp_path / "sdk")
    return tmp_path / "sdk"


def read(sdk, ref=""):
    files, _ = read_origin(Origin("python", "acme", read_source(f"git+{sdk}{ref}", "test"), sdk))
    return {name: file.data.decode() for name, file in files.items()}


def test_a_git_source_follows_its_repository_from_run_to_run(sdk):
    assert read(sdk)["number"] == "1"
    for number, checkout in (("2", ["-b", "fix"]), ("3", ["--detach"])):
        git(sdk, "checkout", *checkout)
        (sdk / "number").write_text(number)
        git(sdk, "commit", "-am", "Next")
        assert read(sdk)["number"] == number
    git(sdk, "branch", "--move", "fix", "fix/old")
    assert read(sdk, "@fix/old")["number"] == "2"
    with pytest.raises(LabError, match="has no branch, tag or commit 'fix'"):
        read(sdk, "@fix")


def test_a_git_source_has_its_files_as_they_were_committed(sdk, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_PARAMETERS", "'core.autocrlf=true'")
    assert (read(sdk)["docs"], read(sdk)["version"]) == ("Read me\n", "$Format:%H$")


@pytest.mark.slow
def test_a_skill_or_an_image_at_the_top_of_a_repository_gets_neither_its_lab_nor_its_secrets(lab):
    lab.proven_eval()
    lab.suite('runtime = "../../Dockerfile"\nskills.acme.path = "../.."')
    kept = {
        "SKILL.md": SKILL,
        ".env.example": "",
        ".gitignore": ".env\nnotes\n",
        "Dockerfile": "ARG BASE\nFROM $BASE\n",
    }
    kept["Dockerfile"] += "COPY . /opt/project\n"
    lab.write({**kept, ".env": "KEY=1", ".npmrc": "", "notes": ""})
    commit_all(lab.root)
    show = "for each in ~/.agents/skills/acme /opt/project; do find $each -type f -printf '%P\\n' | sort; done"
    trials = lab.run("--command", show, "--context", "skill,skill@main", "--reps", 1)
    assert [lab.stdout(each).split() for each in trials] == [[*sorted(kept), "Dockerfile"]] * 2


def test_a_skill_that_holds_graders_is_refused(lab):
    lab.eval()
    lab.suite('skills.acme.path = "."')
    lab.write({"evals/demo/SKILL.md": SKILL})
    assert "holds graders and answers" in lab.refuses("run", "--command", "true", "--context", "skill", "--dry-run")


def test_a_build_step_takes_no_grader_or_secret_along(lab):
    lab.proven_eval("auth/task")
    lab.write({"sdk/.env": "KEY=1", "sdk/.npmrc": "x", "sdk/data": "x", "README.md": "x"})

    def beside(step):
        lab.write({step: "true"}, "evals/demo")
        lab.suite(f"setup = '{step}'")
        suite = LabFolder(lab.root).suite("demo")
        return sorted(files_beside(suite, suite.steps[0]))

    assert beside("auth/setup.sh") == beside("../../setup.sh") == []
    assert beside("../../sdk/setup.sh") == ["data", "setup.sh"]
