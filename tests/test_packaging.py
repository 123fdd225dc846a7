"""cohortlab installed outside its checkout."""

import os
import shutil
import subprocess
import sys

import pytest

from cohortlab.environments.host import indexes
from labs import REPO

pytestmark = pytest.mark.slow


def run(*argv, cwd):
    done = subprocess.run(
        list(map(str, argv)), cwd=cwd, capture_output=True, text=True, env={**os.environ, **indexes()}
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_new_lab_rehearses_from_an_installed_cohortlab(tmp_path, source):
    uv, copy = (sys.executable, "-m", "uv"), tmp_path / "copy"
    shutil.copytree(
        REPO, copy, ignore=shutil.ignore_patterns(".git", ".venv", ".*_cache", ".cohortlab", "results", ".env")
    )
    if source == "wheel":
        run(*uv, "build", "--quiet", "--out-dir", tmp_path, cwd=copy)
        (requirement,) = tmp_path.glob("*.whl")
    else:
        for command in (("init",), ("add", "."), ("commit", "--no-gpg-sign", "-m", "All")):
            run("git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", *command, cwd=copy)
        requirement = f"git+{copy.as_uri()}"
    run(*uv, "venv", "--python", sys.executable, "env", cwd=tmp_path)
    run(
        *uv, "pip", "install", "--python", "env", "--constraints", REPO / "requirements.lock", requirement, cwd=tmp_path
    )
    shutil.rmtree(copy)
    cohortlab = tmp_path / "env/bin/cohortlab"
    run(cohortlab, "init", "mylab", cwd=tmp_path)
    scorecard = run(cohortlab, "run", "--rehearse", "--reps", 1, "--eval", "search_api", cwd=tmp_path / "mylab")
    assert "REHEARSAL" in scorecard and "100% [21-100]" in scorecard and "0% [0-79]" in scorecard
