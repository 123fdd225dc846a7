"""Starting, asking and stopping the processes in which checks run. See checker.py for their side."""

import asyncio
import contextlib
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import AsyncIterator, Iterator
from typing import Any

from cohortlab.clock import Clock
from cohortlab.errors import InfraError, Reason
from cohortlab.gateway.stand_in import ModelCall
from cohortlab.grading.graders import Grader
from cohortlab.grading.link import ProcessLink
from cohortlab.grading.mistakes import GraderMistake
from cohortlab.grading.workplace import Workplace

STDERR = 2  # what a grader prints must not get into a command's data
START = "import sys; sys.path[:] = sys.argv[2:]; from cohortlab.grading.checker import serve; serve(int(sys.argv[1]))"


class CheckerProcess:
    """One grader's, for one piece of work."""

    def __init__(self, grader: Grader, checks: ProcessLink, models: ProcessLink) -> None:
        self.workplace: Workplace | None = None  # where the checks' calls are carried out
        self.clock = Clock()
        self._grader, self._checks, self._models = grader, checks, models

    def __getattr__(self, action: str) -> Any:
        return getattr(self.workplace, action)

    async def ask(self, method: str, *args: object, about: str = "the grader", stretch: float = 1) -> Any:
        """Call a method of the Checker. Raises InfraError where the grader is at fault."""
        source, seconds = self._grader.source, self._grader.suite.config.check_timeout
        check = self._grader.checks.get(about)
        where = f"{(source.path or source.defaults) if check is None else check.place}: {about}".replace(
            f"{source.lab}/", ""
        )
        try:
            return await self.clock.limit(asyncio.to_thread(self._checks.call, method, *args), seconds * stretch)
        except GraderMistake as mistake:
            problem = str(mistake)
        except TimeoutError:
            problem = f"{where} did not end within {seconds:g} s. Bound its waits, or raise the suite's check_timeout"
        except EOFError:
            problem = f"{where} ended the process that it ran in"
        raise InfraError(Reason.GRADER_ERROR, problem)

    async def answer(self, call: ModelCall, size: int) -> Any:
        """The grader's answer to a model call of the code under test."""
        with contextlib.suppress(EOFError):  # grading is over
            return await asyncio.to_thread(self._models.call, "answer", call, size)


class Checkers:
    def __init__(self, fork_server: ProcessLink) -> None:
        self._fork_server = fork_server
        self.files_read: dict[Grader, set[str]] = {}  # on the host; kept for the graders that have an entry

    @contextlib.asynccontextmanager
    async def started(self, grader: Grader) -> AsyncIterator[CheckerProcess]:
        (checks, their_checks), (models, their_models) = socket.socketpair(), socket.socketpair()
        with contextlib.closing(ProcessLink(checks)) as of_checks, contextlib.closing(ProcessLink(models)) as of_models:
            try:
                process = await asyncio.to_thread(
                    self._fork_server.call, "start", grader.source, their_checks, their_models
                )
            except GraderMistake as mistake:
                raise InfraError(Reason.GRADER_ERROR, str(mistake)) from None
            except EOFError:
                raise InfraError(Reason.HARNESS_BUG, "the process that runs graders has ended") from None
            checker = CheckerProcess(grader, of_checks, of_models)
            threading.Thread(target=of_checks.serve, args=(checker, True), daemon=True).start()
            try:
                yield checker
                if grader in self.files_read:
                    self.files_read[grader] |= await checker.ask("files_read")
            finally:
                with contextlib.suppress(EOFError):
                    await asyncio.to_thread(self._fork_server.call, "stop", process)


@contextlib.contextmanager
def open_checkers() -> Iterator[Checkers]:
    """It returns at once. The process loads while the first containers start."""
    ours, theirs = socket.socketpair()
    with theirs:
        argv = [sys.executable, "-c", START, str(theirs.fileno()), *sys.path]
        process = subprocess.Popen(argv, pass_fds=[theirs.fileno()], start_new_session=True, stdout=STDERR)
    with process, contextlib.closing(ProcessLink(ours)) as fork_server:
        try:
            yield Checkers(fork_server)
        finally:
            with contextlib.suppress(OSError):  # it has ended by itself
                os.killpg(process.pid, signal.SIGKILL)
