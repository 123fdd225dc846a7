"""What the Pixeltable graders share: running the work on unseen data, reading the catalog, and the `pxt` command."""

import csv
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cohortlab.grading import Check, ModelCall, Work, functional, matches, once

Row = dict[str, Any]

PATIENCE_S = 300  # for a command that takes seconds on an idle machine


def imports_the_sdk() -> Check:
    return matches(r"\b(import|from) pixeltable\b", on="files")


def leaves_the_sdk_out() -> Check:
    return ~matches(r"\b(pixeltable|pxt)\b", on="files")


def use_unseen_data(work: Work) -> None:
    """Each file or folder in withheld/ replaces the sample of that name."""
    if (folder := work.eval_dir / "withheld").is_dir():
        for path in folder.iterdir():
            work.run(f"rm -rf {path.name}").check()
        work.place("withheld")


def unseen_rows(work: Work, path: str) -> list[Row]:
    with (work.eval_dir / "withheld" / path).open(newline="", encoding="utf-8") as file:
        return json.load(file) if path.endswith(".json") else list(csv.DictReader(file))


class Findings:
    """What each step of a probe gave. Reading a step that raised fails the check, with its error."""

    def __init__(self, report: dict[str, Row]) -> None:
        self._report = report

    def __getitem__(self, step: str) -> Any:
        assert "value" in self._report[step], self._report[step]["error"]
        return self._report[step]["value"]

    def after(self, change: str, step: str) -> Any:
        """The result of `step`, provided that the earlier step `change` worked."""
        self[change]
        return self[step]


class Scenario:
    """Run the agent's script on the unseen data, and then take steps, each a function of probe.py with its arguments.

    Both happen once in a trial, when a check first needs them.
    """

    def __init__(self, script: str, **steps: tuple[Any, ...]) -> None:
        @once
        def run(work: Work) -> None:
            use_unseen_data(work)
            work.run(f"python {script}", timeout=PATIENCE_S).check()

        @once
        def probe(work: Work) -> Findings:
            run(work)
            source = Path(__file__).with_name("probe.py").read_text(encoding="utf-8")
            output = work.python(source, json.dumps(steps), timeout=PATIENCE_S).check().stdout
            return Findings(json.loads(re.findall(r"(?m)^PROBED (.*)", output)[-1]))

        self.run: Callable[[Work], None] = run
        self.probe: Callable[[Work], Findings] = probe
        self.runs: Check = functional(run)


def column(table: Row, key: str, name: str) -> dict[Any, Any]:
    """A column's values by the key of their row, which must not repeat."""
    assert {key, name} <= set(table["columns"]), f"{table['path']} has the columns {list(table['columns'])}"
    values = {row[key]: row[name] for row in table["rows"]}
    assert len(values) == len(table["rows"]), f"{table['path']} holds a {key} more than once"
    return values


def assert_equal(what: str, found: object, expected: object) -> None:
    assert found == expected, f"{what}: found {found!r}, expected {expected!r}"


def assert_computed(table: Row, *names: str) -> None:
    computed = [name for name, about in table["columns"].items() if about["is_computed"]]
    assert set(names) <= set(computed), f"the computed columns of {table['path']} are {computed}"


def chats(work: Work, about: str = "") -> list[ModelCall]:
    """The model calls, other than for embeddings, that were sent this text."""
    return [call for call in work.model.calls if call.answer is not None and about in call.text]


def assert_model_reply(work: Work, value: object, about: str) -> None:
    """`value` is the text of the stand-in's answer to a call that was sent `about`, known by that answer's hash."""
    assert isinstance(value, str) and not re.search("(finish|stop)_reason", value), (
        f"not a reply's text: {value!r:.300}"
    )
    hashes = [found[1] for call in chats(work, about) if (found := re.search(r"answer (\w{8}):", str(call.answer)))]
    assert any(each in value for each in hashes), f"{value!r:.300} is not the model's reply about {about!r}"


def pxt(work: Work, command: str, project: str = ".") -> str:
    """Run a `pxt` subcommand, which must succeed, and return its output."""
    result = work.run(f"cd {project} && pxt {command}", timeout=PATIENCE_S)
    if "never reported healthy" in result.stderr:
        # pxt gives a service a fixed 60 s to start. As a timeout, this counts only once the lab has confirmed it.
        raise TimeoutError(result.stderr.strip()[-1500:])
    return result.check().stdout


def pxt_json(work: Work, command: str, project: str = ".") -> Any:
    return json.loads(pxt(work, f"{command} --json", project))


class Deployment:
    """Apply the schema in app.py to the catalog directory `target`, and start its one service, each once in a trial."""

    def __init__(self, target: str, project: str = ".", *, init: bool = True) -> None:
        @once
        def apply(work: Work) -> None:
            if init:
                pxt(work, "init", project)  # Leaves an existing project configuration as it is.
            pxt(work, f"schema update app.py {target} --force", project)

        @once
        def start(work: Work) -> str:
            apply(work)
            pxt(work, f"service update app.py {target} --force", project)
            urls: list[str] = [each["endpoint"] for each in pxt_json(work, f"service list {target}", project)]
            assert len(urls) == 1, f"expected one running service, found {urls}"
            return urls[0]

        self.url: Callable[[Work], str] = start  # The system picks the port.
        self.applies: Check = functional(apply)
        self.starts: Check = functional(start)

    def post(self, work: Work, path: str, body: Row) -> str:
        """The body of the response, which must be a success."""
        response = work.http(self.url(work)).post(path, json=body, timeout=90)
        assert 200 <= response.status < 300, f"POST {path} {body} gave {response.status}: {response.text}"
        return response.text

    def rows(self, work: Work, path: str, **params: str) -> list[Row]:
        response = work.http(self.url(work)).get(path, params=params, timeout=90)
        assert response.status == 200, f"GET {path} {params} gave {response.status}: {response.text}"
        rows: list[Row] = response.json()["rows"]
        return rows
