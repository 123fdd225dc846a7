"""The `pxt` command, and a service that is deployed with it."""

import json
from collections.abc import Callable
from typing import Any

from cohortlab.grading import Check, Response, Work, functional, once

from .shared import PATIENCE_S, Row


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

    def attempt(self, work: Work, path: str, body: Row | None) -> Response:
        """A POST that may be refused."""
        return work.http(self.url(work)).post(path, json=body, timeout=90)

    def post(self, work: Work, path: str, body: Row) -> str:
        """The body of the response, which must be a success."""
        response = self.attempt(work, path, body)
        assert 200 <= response.status < 300, f"POST {path} {body} gave {response.status}: {response.text}"
        return response.text

    def rows(self, work: Work, path: str, **params: str) -> list[Row]:
        response = work.http(self.url(work)).get(path, params=params, timeout=90)
        assert response.status == 200, f"GET {path} {params} gave {response.status}: {response.text}"
        rows: list[Row] = response.json()["rows"]
        return rows
