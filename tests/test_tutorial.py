"""docs/tutorial.md, followed word for word in an empty folder, from the built wheel."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from cohortlab.environments.host import indexes
from labs import REPO, TestLab

pytestmark = pytest.mark.slow


def steps(ecosystem):
    """The commands of the numbered sections, less those for the other ecosystem."""
    for section in re.split(r"(?m)^## ", (REPO / "docs/tutorial.md").read_text())[1:]:
        for number, part in enumerate(re.split(r"(?m)^### ", section)):
            if section[0].isdigit() and (number == 0 or part.startswith(ecosystem)):
                yield from re.findall(r"(?ms)^```sh\n(.*?)^```$", part)


@pytest.mark.parametrize(("ecosystem", "version"), [("Python", "0.1.0.dev0"), ("npm", "0.1.0-dev.0")])
def test_the_tutorial_leads_from_a_private_package_to_a_measured_skill_edit(tmp_path, ecosystem, version):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=REPO, check=True, capture_output=True)
    (folder := tmp_path / "empty folder").mkdir()
    (programs := tmp_path / "bin").mkdir()
    (programs / "uv").symlink_to(Path(sys.executable).with_name("uv"))
    path = [each for each in os.environ["PATH"].split(":") if not Path(each, "cohortlab").exists()]
    env = {
        **os.environ,
        **indexes(),
        **{f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")},
        "GIT_CONFIG_GLOBAL": os.devnull,
        "COHORTLAB": str(next(tmp_path.glob("*.whl"))),
        "PATH": ":".join([str(programs), *path]),
        "UV_TOOL_DIR": str(tmp_path / "tools"),
        "UV_TOOL_BIN_DIR": str(programs),
        "UV_PYTHON": sys.executable,
        "UV_CONSTRAINT": str(REPO / "requirements.lock"),
    }
    script = "\n".join([*steps(ecosystem), "nox --list"])
    done = subprocess.run(["bash", "-ec", script], cwd=folder, env=env, capture_output=True, text=True)
    print(done.stdout, done.stderr)
    assert done.returncode == 0
    assert "The canary is green on 2026w39: 2 evals proven, 0 unproven." in done.stdout
    assert "tally/receipt: caught 4 of 4 lazy answers" in done.stdout and "The audit passed" in done.stdout
    assert "matrix-cohort-2026w39" in done.stdout and "matrix-cohort-latest" in done.stdout

    lab = TestLab(folder / "lab")
    first, edit = ({each["context"]: each for each in lab.results(run)["trials"]} for run in ("first", "edit"))
    assert (first["cold"]["outcome"], first["skill"]["outcome"]) == ("fail", "pass")
    assert lab.results("edit")["baseline"] == "skill@main"
    assert edit["skill@main"]["context_hash"] == first["skill"]["context_hash"] != edit["skill"]["context_hash"]
    assert [(each["outcome"], each["delivery"]) for each in edit.values()] == [("pass", "confirmed")] * 2

    compared = json.loads(lab.cli("compare", "edit", "changed", "--json").stdout)
    assert compared["change"] < 0 and list(compared["factors"]) == ["packages"]
    build = rf"{re.escape(version)}\+sha\.\w+"
    assert re.fullmatch(rf"tally {build} -> {build}", "\n".join(compared["factors"]["packages"]))
