"""The unseen settings have unsorted keys, and strings that YAML would read as other types if they were not quoted."""

import json

from cohortlab.grading import Work, functional, once

from .imports import leaves_the_sdk_out, needs_only
from .shared import Row, assert_equal, use_unseen_data

TARGETS = {"unseen.json": "unseen.yaml", "other settings.json": "left over.yml"}

avoids_pixeltable = leaves_the_sdk_out()
needs_only_pyyaml = needs_only("convert.py", "yaml")


@once
def converted(work: Work) -> dict[str, Row]:
    """By the name of its source, what read_yaml.py finds in each YAML file."""
    use_unseen_data(work)
    work.write("left over.yml", "stale: true\n")
    for source, target in TARGETS.items():
        work.run(f"python convert.py '{source}' '{target}'").check()
    output = work.python((work.eval_dir / "read_yaml.py").read_text(encoding="utf-8"), *TARGETS.values()).check().stdout
    return dict(zip(TARGETS, json.loads(output), strict=True))


@functional
def keeps_values_and_order(work: Work) -> None:
    for source, found in converted(work).items():
        expected = json.loads((work.eval_dir / "withheld" / source).read_bytes())
        assert_equal(f"the settings of {source}", found["settings"], repr(expected))


@functional
def writes_block_style(work: Work) -> None:
    for source, found in converted(work).items():
        assert_equal(f"the lines in flow style for {source}", found["flow_lines"], [])
