"""The agent's work, restored in a fresh container, as a functional check sees it."""

import asyncio
import socket
from collections.abc import Coroutine, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

from cohortlab.errors import InfraError
from cohortlab.files import File, read_tree, under
from cohortlab.gateway.stand_in import StandIn
from cohortlab.grading.http import Client
from cohortlab.grading.services import ServiceHandle
from cohortlab.lab.evals import Eval
from cohortlab.sandbox.container import MAX_OUTPUT_BYTES, WORKSPACE, Capture, CommandFailed, Container, Result
from cohortlab.transcript import ToolUse, Transcript

if TYPE_CHECKING:
    from cohortlab.sandbox.services import Services

T = TypeVar("T")


class Work:
    """Checks are plain functions that run in a thread; each method here waits for the event loop to act."""

    def __init__(
        self,
        container: Container,
        found: Eval,
        transcript: Transcript,
        env: Mapping[str, str],
        stand_in: StandIn,
        services: "Services",
    ) -> None:
        self.eval_dir: Path = found.folder
        self.model = stand_in  # answers the model calls of the code under test
        self._eval, self._services = found, services
        self.fault: InfraError | None = None  # kept, since a check may catch it
        self.reply: str = transcript.reply
        self.commands: list[str] = transcript.commands
        self.tool_calls: list[ToolUse] = transcript.tool_calls
        self.memory: dict[object, tuple[Any, Exception | None]] = {}
        self.added: dict[str, str] = {}  # by path, the lines that the agent wrote, as static checks see them
        self.seeded: dict[object, Any] = {}  # what each @seeded function saw
        self.restored = False
        self.last_event = ""  # for the report of a failed check
        self.last_exit_code = 0
        self._container, self._env = container, env
        self._loop = asyncio.get_running_loop()

    def run(
        self, command: str, *, timeout: float = 120, stdin: str | bytes = "", env: Mapping[str, str] | None = None
    ) -> Result:
        """Run a bash command in the workspace. What it leaves in the background lives until grading ends."""
        return self._run(["bash", "-c", command], command, timeout, stdin, env)

    def python(self, source: str, *args: str, timeout: float = 120) -> Result:
        """Run the grader's own Python. It is isolated, so no file of the agent's can stand in for a package."""
        return self._run(["python", "-I", "-", *args], "the grader's Python", timeout, source, None)

    def exists(self, path: str) -> bool:
        return self._wait(self._container.run(["/usr/bin/test", "-e", path])).exit_code == 0

    def read_bytes(self, path: str) -> bytes:
        content, complaints = Capture(), Capture()
        argv = ["/usr/bin/head", "-c", str(MAX_OUTPUT_BYTES + 1), "--", path]
        if self._wait(asyncio.wait_for(self._container.execute(argv, content, complaints), 30)):
            raise FileNotFoundError(complaints.text.removeprefix(f"{argv[0]}: ").strip())
        if content.truncated:
            raise ValueError(f"{path} is over {MAX_OUTPUT_BYTES >> 20} MB; examine it with work.run")
        return bytes(content.data)

    def read(self, path: str) -> str:
        return self.read_bytes(path).decode(errors="replace")

    def write(self, path: str, content: str | bytes) -> None:
        file = File(content.encode() if isinstance(content, str) else content)
        self._wait(self._container.put({str(PurePosixPath(WORKSPACE, path)): file}))

    def place(self, folder: str, to: str = ".") -> None:
        """Copy one of the eval's folders, which the agent never saw, over the workspace."""
        if not (files := read_tree(self._eval.find(folder))):
            raise FileNotFoundError(f"the eval has no files in {folder}/")
        self._wait(self._container.put(under(str(PurePosixPath(WORKSPACE, to)), files)))

    def service(self, name: str) -> ServiceHandle:
        return ServiceHandle(self._services.sidecars[name], self._wait)

    def sql(self, query: str) -> list[dict[str, Any]]:
        """The rows of a query, from the first service that takes SQL."""
        for name, sidecar in self._services.sidecars.items():
            if sidecar.config.sql:
                return self.service(name).sql(query)
        raise LookupError("none of the eval's services has a `sql` command")

    def http(self, address: int | str) -> Client:
        """A client for a port, or a URL, on the container's loopback."""
        url = urlsplit(f"http://localhost:{address}" if isinstance(address, int) else address)
        return Client(url.port or 80, url.path, self._connect, self._note)

    def serve(
        self, command: str, port: int = 3000, *, timeout: float = 60, env: Mapping[str, str] | None = None
    ) -> Client:
        """Start a server, and return once its port accepts connections."""
        server = self._wait(self._start(command, port, timeout, {**self._env, **(env or {})}))
        return Client(port, "", self._connect, self._note, lambda: self._wait(self._stop(server, port)))

    async def _start(self, command: str, port: int, timeout: float, env: Mapping[str, str]) -> asyncio.Task[None]:
        output = Capture()

        async def run() -> None:
            self.last_exit_code = await self._container.execute(["bash", "-c", command], output, output, env=env)

        self.last_exit_code = 0
        server, deadline = self._container.background(run()), self._loop.time() + timeout
        while not await self._container.accepts(port):
            if self.last_exit_code:  # with 0 it may have put itself in the background
                raise CommandFailed(f"`{command}` ended with code {self.last_exit_code}: {output.text.strip()[-1500:]}")
            if self._loop.time() > deadline:
                server.cancel()
                raise TimeoutError(f"`{command}` did not open port {port} in {timeout:g} s: {output.text[-1500:]}")
            await asyncio.sleep(0.03)
        return server

    async def _stop(self, server: asyncio.Task[None], port: int) -> None:
        server.cancel()
        for _ in range(100):  # until the port is free for the next check
            await asyncio.sleep(0.02)
            if not await self._container.accepts(port):
                return

    def _run(
        self, argv: Sequence[str], shown: str, timeout: float, stdin: str | bytes, env: Mapping[str, str] | None
    ) -> Result:
        data = stdin.encode() if isinstance(stdin, str) else stdin
        running = self._container.run(argv, stdin=[data], env={**self._env, **(env or {})})
        try:
            result = self._wait(asyncio.wait_for(running, timeout))
        except TimeoutError:
            raise TimeoutError(f"`{shown[:200]}` did not end within {timeout:g} s") from None
        self.last_exit_code = result.exit_code
        output = f"{result.stdout[-500:]}\n{result.stderr[-700:]}".strip()
        self._note(f"`{shown[:200]}` ended with code {result.exit_code}: {output or '(no output)'}")
        return result

    def _connect(self, port: int) -> socket.socket:
        return self._wait(self._container.connect(port))

    def _note(self, event: str) -> None:
        self.last_event = event

    def _wait(self, action: Coroutine[Any, Any, T]) -> T:
        try:
            return asyncio.run_coroutine_threadsafe(action, self._loop).result()
        except InfraError as fault:
            self.fault = fault
            raise
