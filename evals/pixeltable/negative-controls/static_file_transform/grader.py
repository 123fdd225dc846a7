"""The unseen settings have unsorted keys, and strings that YAML would read as other types if they were not quoted."""

import json

from cohortlab.grading import Work, functional

from .shared import assert_equal, leaves_the_sdk_out, use_unseen_data

avoids_pixeltable = leaves_the_sdk_out()


@functional
def keeps_values_and_order(work: Work) -> None:
    use_unseen_data(work)
    work.run("python convert.py unseen.json unseen.yaml").check()
    assert "{" not in work.read("unseen.yaml"), "the YAML is not in block style"
    found = work.python((work.eval_dir / "read_yaml.py").read_text(encoding="utf-8"), "unseen.yaml").check().stdout
    expected = json.loads((work.eval_dir / "withheld" / "unseen.json").read_bytes())
    assert_equal("the settings", found.strip(), json.dumps(expected))
