"""Joining this process's terminal, or its pipes, to a shell in a container."""

import asyncio
import contextlib
import functools
import os
import signal
import sys
import termios
import threading
import tty
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from typing import TextIO

from cohortlab.notices import say
from cohortlab.sandbox.channel import CHUNK, DATA, Stream
from cohortlab.sandbox.container import WORKSPACE, Container
from cohortlab.sandbox.factory import Sandbox

# The relay has pipes alone, so the terminal is made inside the container. It is the first one there.
IN_A_TERMINAL = ["script", "--quiet", "--return", "--log-out", "/dev/null", "--command"]
TERMINAL = "/dev/pts/0"


def attachment(command: str | None) -> Callable[[Sandbox, str], Awaitable[int]]:
    """Call it in the main thread, which alone can hear that the window's size has changed."""
    resizes: list[Callable[[], object]] = []
    if in_a_terminal := command is None and sys.stdin.isatty() and sys.stdout.isatty():
        signal.signal(signal.SIGWINCH, lambda *_: [resize() for resize in resizes])

    async def attach(sandbox: Sandbox, about: str) -> int:
        container, loop = sandbox.container, asyncio.get_running_loop()
        if not in_a_terminal:
            return await _attach(container, ["bash"] if command is None else ["bash", "-c", command], sandbox.env)
        say(f"{about}. `exit` discards it.")

        def resize() -> None:
            container.background(container.run(["stty", "-F", TERMINAL, *_size()]))

        resizes.append(lambda: loop.is_closed() or loop.call_soon_threadsafe(resize))
        with _raw_terminal():
            argv = [*IN_A_TERMINAL, f"stty {' '.join(_size())}; exec bash"]
            return await _attach(container, argv, {**sandbox.env, "TERM": "xterm-256color"})

    return attach


def _size() -> list[str]:
    size = os.get_terminal_size()
    return ["rows", str(size.lines), "cols", str(size.columns)]


@contextlib.contextmanager
def _raw_terminal() -> Iterator[None]:
    """Keys such as Ctrl-C then belong to the container's terminal."""
    before = termios.tcgetattr(sys.stdin)
    tty.setraw(sys.stdin, termios.TCSANOW)
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSADRAIN, before)


async def _attach(container: Container, argv: Sequence[str], env: Mapping[str, str]) -> int:
    stream = container.channel.open(do="run", argv=list(argv), env=dict(env), cwd=WORKSPACE)
    threading.Thread(target=_feed, args=(asyncio.get_running_loop(), stream), daemon=True).start()
    while (frame := await stream.read())[1]:
        _write(sys.stdout if frame[0] == DATA else sys.stderr, frame[1])
    return int((await stream.wait()).get("exit_code", 126))


def _write(file: TextIO, data: bytes) -> None:
    file.buffer.write(data)
    file.buffer.flush()


def _feed(loop: asyncio.AbstractEventLoop, stream: Stream) -> None:
    """A thread, since stdin may be a file, which an event loop cannot wait on."""
    with contextlib.suppress(Exception):  # the shell has ended
        for data in iter(functools.partial(os.read, sys.stdin.fileno(), CHUNK), b""):
            asyncio.run_coroutine_threadsafe(stream.write(data), loop).result()
        loop.call_soon_threadsafe(stream.end_input)
