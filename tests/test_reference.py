"""The reference page and the JSON Schemas."""

import json
import re
import tomllib

import jsonschema
import pytest

from labs import REPO


def test_the_reference_and_the_schemas_are_current(lab):
    fix = "Run `cohortlab schema --out schemas && cohortlab schema reference > docs/reference.md`."
    assert lab.cli("schema", "reference").stdout == (REPO / "docs/reference.md").read_text(), fix
    lab.cli("schema", "--out", "schemas")
    fresh, stored = ({file.name: file.read_text() for file in root.glob("schemas/*")} for root in (lab.root, REPO))
    assert fresh and fresh == stored, fix


@pytest.mark.parametrize(
    ("name", "pattern", "mistake"),
    [
        ("suite", "evals/*/suite.toml", {"limits": {"memory": 1}}),
        ("cohort", "cohorts/*/cohort.toml", {"matrix": [{"reps": 3}]}),
        ("expect", "evals/starter/**/expect.toml", {"fails": 3}),
        ("presets", "evals/presets.toml", {"mine": {"modle": "x"}}),
    ],
)
def test_a_schema_takes_the_shipped_files_and_refuses_a_mistake(name, pattern, mistake):
    validator = jsonschema.Draft202012Validator(json.loads((REPO / f"schemas/{name}.json").read_text()))
    files = list(REPO.glob(pattern))
    for file in files:
        validator.validate(json.loads(json.dumps(tomllib.loads(file.read_text()), default=str)))
    assert files and not validator.is_valid(mistake)


def test_the_graders_on_the_migration_page_load(lab):
    graders = re.findall(r"(?ms)^```python\n(.*?)^```$", (REPO / "docs/migration.md").read_text())
    for number, grader in enumerate(graders):
        lab.write({"PROMPT.md": "A task.", "grader.py": grader}, f"evals/demo/ported_{number}")
    plan = lab.cli("run", "--agent", "command", "--command", "true", "--reps", 1, "--dry-run").stdout
    assert "3 trials" in plan
