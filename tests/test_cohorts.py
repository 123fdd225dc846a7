import json
import re

import pytest

from cohortlab.environments import host
from cohortlab.errors import LabError
from labs import REPO

REGISTRY = re.compile(r'"resolved"|index-url|https?://\S+\.(whl|tgz|conda|tar\.\w+)\b')
PRINT_VERSIONS = (
    """python -c 'import duckdb; print(duckdb.__version__)'; node -p 'require("ms/package.json").version'"""
)


def installed(lab, trial):
    rows = lab.sql(f"SELECT name, version FROM packages WHERE env_id = '{trial['env_id']}'")
    return {row["name"]: row["version"] for row in rows}


def test_no_committed_lock_names_a_registry():
    locks = [REPO / "requirements.lock", REPO / "images/base/tools.txt", *REPO.glob("cohorts/*/locks/**/*.*")]
    assert len(locks) > 5
    assert [path for path in locks if REGISTRY.search(path.read_text())] == []


def test_an_odd_settings_file_of_the_host_is_read_or_named(tmp_path, monkeypatch):
    (tmp_path / "npmrc").write_bytes("; café\r\nregistry=https://npm.test\r\n".encode("latin-1"))
    monkeypatch.setenv("NPM_CONFIG_USERCONFIG", str(tmp_path / "npmrc"))
    assert host.build_settings()[1]["npmrc"] == b"registry=https://npm.test"
    (tmp_path / "pip.conf").write_text("index-url = https://me:hunter2@pip.test\n")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    with pytest.raises(LabError, match=r"pip\.conf: is not") as refusal:
        host.build_settings()
    assert "hunter2" not in str(refusal.value)


@pytest.mark.slow
def test_a_cohort_is_frozen_at_its_week_overrides_beat_it_and_latest_floats(lab):
    lab.eval()
    lab.suite('[packages]\npython = ["duckdb"]\nnpm = ["ms"]')
    lab.cli("lock", "2026w40", "--suite", "demo")
    locks = [path.read_text() for path in (lab.root / "cohorts/2026w40/locks").rglob("*.*")]
    assert not REGISTRY.search("".join(locks)) and "--hash=sha256:" in "".join(locks)
    assert "wrote 0 locks" in lab.cli("lock", "2026w40", "--suite", "demo").stderr
    pinned = lab.command(PRINT_VERSIONS)
    assert (pinned["cohort"], installed(lab, pinned)["ms"]) == ("2026w40", "2.1.3")
    assert lab.stdout(pinned).split() == [installed(lab, pinned)["duckdb"], "2.1.3"]

    lab.write({"cohorts/latest/cohort.toml": ""})
    latest = lab.command("true", "--cohort", "latest")
    newer = installed(lab, latest)["duckdb"]
    assert newer != installed(lab, pinned)["duckdb"] and latest["env_id"] != pinned["env_id"]
    kept = lab.root / "results" / latest["run"] / "inputs/locks/suites/demo/python/requirements.txt"
    assert f"duckdb=={newer}" in kept.read_text()

    overrides = f'[overrides.python]\nDuckDB = "{newer}"\n[overrides.npm]\nms = "2.0.0"'
    lab.write({"cohorts/2026w40/cohort.toml": f"date = 2026-10-04\n{overrides}"})
    assert "cohortlab lock 2026w40" in lab.refuses("run", "--command", "true")
    lab.cli("lock", "2026w40", "--suite", "demo")
    assert lab.stdout(lab.command(PRINT_VERSIONS)).split() == [newer, "2.0.0"]


@pytest.mark.slow
def test_a_skill_edit_rebuilds_nothing_and_no_host_setting_is_in_the_image(starter, engine):
    (before,) = json.loads(starter.cli("build", "--json").stdout)
    with (starter.root / "evals/starter/skills/duckdb-python/SKILL.md").open("a") as skill:
        skill.write("One more line.\n")
    again = starter.cli("build", "--json")
    assert json.loads(again.stdout) == [before] and "Building" not in again.stderr
    assert "/run/host/" not in json.dumps(
        [engine.api.inspect_image(before["image"]), engine.api.history(before["image"])]
    )


@pytest.mark.slow
def test_a_suite_can_bring_its_own_dockerfile(lab):
    lab.eval()
    lab.suite('runtime = "image/Dockerfile"')
    lab.write({"Dockerfile": "ARG BASE\nFROM $BASE\nCOPY note /opt/\n", "note": "hello"}, "evals/demo/image")
    assert lab.stdout(lab.command("cat /opt/note")) == "hello"
