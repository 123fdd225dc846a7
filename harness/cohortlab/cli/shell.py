"""The shell command."""

import asyncio
import contextlib
import functools
import os
import signal
import sys
import termios
import threading
import tty
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from typing import TextIO

from cohortlab.lab.lab import Lab
from cohortlab.lab.root import find_root
from cohortlab.notices import say
from cohortlab.running.pool import run_to_end
from cohortlab.running.scene import Scene, find_scene
from cohortlab.sandbox.channel import CHUNK, DATA, Stream
from cohortlab.sandbox.container import WORKSPACE, Container
from cohortlab.sandbox.engine import Engine, connected

# The relay has pipes alone, so the terminal is made inside the container. It is the first one there.
IN_A_TERMINAL = ["script", "--quiet", "--return", "--log-out", "/dev/null", "--command"]
TERMINAL = "/dev/pts/0"


def shell(args: Namespace) -> int:
    scene = find_scene(Lab(find_root()), args.target, args.cohort, args.swaps)
    with connected(args.start_engine) as engine:
        return run_to_end(_enter(engine, scene, args.command))


async def _enter(engine: Engine, scene: Scene, command: str | None) -> int:
    async with scene.opened(engine) as (container, env):
        if command is not None or not (sys.stdin.isatty() and sys.stdout.isatty()):
            return await _attach(container, ["bash"] if command is None else ["bash", "-c", command], env)
        say(f"{scene.eval.key}: {'the work of a trial' if scene.work else 'its starting state'}. `exit` discards it.")

        def resize() -> None:
            container.background(container.run(["stty", "-F", TERMINAL, *_size()]))

        asyncio.get_running_loop().add_signal_handler(signal.SIGWINCH, resize)
        argv = [*IN_A_TERMINAL, f"stty {' '.join(_size())}; exec bash"]
        with _raw_terminal():
            return await _attach(container, argv, {**env, "TERM": "xterm-256color"})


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
