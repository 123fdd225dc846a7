"""The agent's work, restored in a fresh container.

Checks run in a process of their own, so each method here asks the harness's Workplace to act, and waits.
"""

import json
import math
import socket
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import urlsplit

from cohortlab.files import File, read_tree, under
from cohortlab.gateway.stand_in import StandIn
from cohortlab.grading.http import Client
from cohortlab.grading.link import ProcessLink
from cohortlab.grading.mistakes import GraderMistake
from cohortlab.lab.evals import find_in
from cohortlab.results.transcript import ToolUse, Transcript
from cohortlab.sandbox.container import WORKSPACE, Result

TIMED_OUT = 124  # the exit code of `timeout`


class CommandResult(Result):
    """It knows whether the grader has looked at its exit code, since otherwise it must not pass for a verdict."""

    def __getattribute__(self, name: str) -> Any:
        value = super().__getattribute__(name)
        if name == "exit_code" and value == 0:
            object.__setattr__(self, "is_checked", True)
        return value

    is_checked = False

    def __bool__(self) -> bool:
        if not self.is_checked:
            raise GraderMistake("a command's result is neither true nor false. Add `.check()`, or use `.exit_code`")
        return True


class Work:
    """The agent's work in a fresh container, as a functional check is given it. Paths start from the workspace."""

    def __init__(self, workplace: ProcessLink, folders: Sequence[Path], transcript: Transcript) -> None:
        self.eval_dir, self._folders = folders[0], folders
        self.model = StandIn()  # answers the model calls of the code under test
        self.reply: str = transcript.reply
        self.commands: list[str] = transcript.commands
        self.tool_calls: list[ToolUse] = transcript.tool_calls
        self.added: dict[str, str] = {}  # by path, the lines that the agent wrote, as static checks see them
        self.memory: dict[object, tuple[Any, Exception | None]] = {}
        self.seeded: dict[object, Any] = {}  # what each @seeded function saw
        self.restored = False
        self.stretch = 1.0  # timeouts are this much longer, on a host that is this much slower than when it is idle
        self.timeouts: list[Exception] = []  # those that it set, and that ran out; kept, since a check may catch one
        self.timed_out_inside = False  # a command ended as one does under `timeout`
        self.mistake: BaseException | None = None  # the grader's; kept for the same reason
        self.last_event = ""  # for the report of a failed check
        self._workplace = workplace

    def run(
        self, command: str, *, timeout: float = 120, stdin: str | bytes = "", env: Mapping[str, str] | None = None
    ) -> Result:
        """Run a bash command in the workspace. What it leaves in the background lives until grading ends."""
        if not isinstance(command, str):
            raise GraderMistake("work.run takes its command as one text")
        return self._command(command, "bash", command, _encoded(stdin), _texts(env), timeout=timeout)

    def python(self, source: str, *args: str, timeout: float = 120) -> Result:
        """Run the grader's own Python. It is isolated, so no file of the agent's can stand in for a package."""
        return self._command("the grader's Python", "python", _encoded(source), list(map(str, args)), timeout=timeout)

    def exists(self, path: str) -> bool:
        """Whether there is a file or a folder at this path."""
        return bool(self._ask("exists", path))

    def read_bytes(self, path: str) -> bytes:
        """A file's content. Raises FileNotFoundError if there is none."""
        return bytes(self._in_time(f"reading {path}", "read", path, timeout=30))

    def read(self, path: str) -> str:
        """As `read_bytes`, as UTF-8 text."""
        return self.read_bytes(path).decode(errors="replace")

    def write(self, path: str, content: str | bytes) -> None:
        """Create or replace a file, and the folders above it."""
        self._ask("write", {str(PurePosixPath(WORKSPACE, path)): File(_encoded(content))})

    def place(self, folder: str, to: str = ".") -> None:
        """Copy one of the eval's folders, which the agent never saw, over the workspace."""
        if not (files := read_tree(find_in(self._folders, folder))):
            self.mistake = GraderMistake(f"the eval has no files in {folder}/")
            raise self.mistake
        self._ask("write", under(str(PurePosixPath(WORKSPACE, to)), files))

    def service(self, name: str) -> ServiceHandle:
        """One of the eval's services, in the state that the agent left it in."""
        return ServiceHandle(name, self._ask("sql_command", name)[1], self._in_time)

    def sql(self, query: str) -> list[dict[str, Any]]:
        """The rows of a query, from the first service that takes SQL."""
        name, command = self._ask("sql_command", None)
        return ServiceHandle(name, command, self._in_time).sql(query)

    def http(self, address: int | str) -> Client:
        """A client for a port, or a URL, on the container's loopback."""
        url = urlsplit(f"http://localhost:{address}" if isinstance(address, int) else address)
        return Client(url.port or 80, url.path, self)

    def serve(
        self, command: str, port: int = 3000, *, timeout: float = 60, env: Mapping[str, str] | None = None
    ) -> Client:
        """Start a server, and return once its port accepts connections."""
        server = self._in_time(f"`{command[:200]}`", "start_server", command, int(port), _texts(env), timeout=timeout)
        return Client(int(port), "", self, lambda: self._ask("stop_server", server, int(port)))

    def connect(self, port: int) -> socket.socket:
        """A socket that is joined to a port of the container's loopback."""
        ours, theirs = socket.socketpair()
        self._ask("join", port, theirs)
        return ours

    def allowed(self, timeout: float | None) -> float | None:
        """One of a check's timeouts, as it is on this host. None is no limit but the check's own."""
        return None if timeout is None else max(timeout * self.stretch, 0.001)

    def ran_out(self, message: str) -> TimeoutError:
        """The error for one of the timeouts that the lab keeps for a check."""
        self.timeouts.append(late := TimeoutError(message))
        return late

    def _command(self, shown: str, method: str, *args: object, timeout: float) -> Result:
        result: Result = self._in_time(f"`{shown[:200]}`", method, *args, timeout=timeout)
        self.timed_out_inside |= result.exit_code == TIMED_OUT
        output = f"{result.stdout[-500:]}\n{result.stderr[-700:]}".strip()
        self.last_event = f"`{shown[:200]}` ended with code {result.exit_code}: {output or '(no output)'}"
        return CommandResult(**vars(result))

    def _in_time(self, shown: str, method: str, *args: object, timeout: float) -> Any:
        try:
            return self._ask(method, *args, self.allowed(timeout) or math.inf)
        except TimeoutError as error:
            raise self.ran_out(f"{shown} {str(error) or 'did not end'} within {timeout:g} s") from None

    def _ask(self, method: str, *args: object) -> Any:
        try:
            return self._workplace.call(method, *args)
        except GraderMistake as mistake:
            self.mistake = mistake
            raise


@dataclass(frozen=True)
class ServiceHandle:
    """A restored service."""

    name: str
    _sql: str | None
    _in_time: Callable[..., Result]

    def run(self, command: str, *, stdin: str | bytes = "", timeout: float = 120) -> Result:
        """Run a command in the service's container, as its user."""
        shown = f"`{command[:200]}`"
        result = self._in_time(shown, "run_in_service", self.name, command, _encoded(stdin), timeout=timeout)
        return CommandResult(**vars(result))

    def sql(self, query: str, *, timeout: float = 60) -> list[dict[str, Any]]:
        if not self._sql:
            raise GraderMistake(f"the service '{self.name}' has no `sql` command")
        return list(json.loads(self.run(self._sql, stdin=query, timeout=timeout).check().stdout.strip() or "[]") or ())


def _encoded(content: str | bytes) -> bytes:
    if not isinstance(content, str | bytes | bytearray):
        raise GraderMistake(f"text or bytes are needed here, and not a {type(content).__name__}")
    return content.encode() if isinstance(content, str) else content


def _texts(variables: Mapping[str, object] | None) -> dict[str, str]:
    return {name: str(value) for name, value in (variables or {}).items()}
