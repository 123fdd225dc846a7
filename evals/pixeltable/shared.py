"""What the Pixeltable graders share: driving the `pxt` command and reading a catalog."""

import json
from typing import Any

from cohortlab.grading import Work


def pxt(work: Work, command: str) -> str:
    """Run a `pxt` subcommand, which must succeed, and return its output."""
    return work.run(f"pxt {command}").check().stdout


def pxt_json(work: Work, command: str) -> Any:
    return json.loads(pxt(work, f"{command} --json"))


def apply_schema(work: Work, app: str, target: str) -> None:
    """Create the tables that `app` declares in the catalog directory `target`."""
    pxt(work, "init")  # Leaves an existing project configuration as it is.
    pxt(work, f"schema update {app} {target} --force")


def start_service(work: Work, app: str, target: str) -> str:
    """Start the one service that `app` declares and return its URL, whose port the system picks."""
    pxt(work, f"service update {app} {target} --force")
    endpoints: list[str] = [service["endpoint"] for service in pxt_json(work, f"service list {target}")]
    assert len(endpoints) == 1, f"expected one running service, found {endpoints}"
    return endpoints[0]


def probe(work: Work, *args: str) -> Any:
    """Run the eval's `probe.py` and return the JSON on its last line; Pixeltable logs to the lines before it."""
    source = (work.eval_dir / "probe.py").read_text(encoding="utf-8")
    return json.loads(work.python(source, *args).check().stdout.splitlines()[-1])
