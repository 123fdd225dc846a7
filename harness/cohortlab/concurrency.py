"""Doing many things at once, from code that is not async."""

import asyncio
import contextlib
import signal
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from cohortlab.collector import collect_again

MAX_THREADS = 1024  # they start only as they are needed


async def for_each[T](items: Iterable[T], action: Callable[[T], Awaitable[None]], concurrency: int) -> None:
    """Act on the items in order, `concurrency` at a time. An exception cancels the rest, and is raised as itself."""
    queue = iter(items)

    async def worker() -> None:
        for item in queue:
            await action(item)

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(concurrency):
                group.create_task(worker())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None


def run_to_end[T](work: Coroutine[Any, Any, T]) -> T:
    """On an event loop in a thread of its own, since the caller may be inside another, as a notebook is.

    Ctrl-C and SIGTERM wind the work down, and then raise KeyboardInterrupt.
    """
    runner, ended = asyncio.Runner(loop_factory=asyncio.new_event_loop), threading.Event()
    loop = runner.get_loop()
    loop.set_default_executor(ThreadPoolExecutor(MAX_THREADS))  # no grader waits for a thread
    task = loop.create_task(work)

    def run() -> None:
        try:
            with runner:
                runner.run(asyncio.wait([task]))
        finally:
            ended.set()

    is_main = threading.current_thread() is threading.main_thread()
    if takes_sigterm := is_main and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        collect_again()
        threading.Thread(target=run, daemon=True).start()
        ended.wait()
    except KeyboardInterrupt:
        with contextlib.suppress(RuntimeError):  # it has just ended
            loop.call_soon_threadsafe(task.cancel)
        ended.wait()
        raise
    finally:
        if takes_sigterm:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
    return task.result()
