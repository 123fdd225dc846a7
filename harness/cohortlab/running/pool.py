"""Doing many things at once, as far as the engine has room."""

import asyncio
import contextlib
import signal
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, TypeVar

from cohortlab.sandbox.engine import Engine
from cohortlab.sandbox.services import Phase, container_count

if TYPE_CHECKING:  # commands that grade nothing import this module too
    from cohortlab.grading.graders import Grader

T = TypeVar("T")
MAX_THREADS = 1024  # they start only as they are needed
MAX_DEFAULT_CONCURRENCY = 8  # more than this tends to meet a provider's rate limit


def default_concurrency(engine: Engine, graders: Iterable["Grader"], phase: Phase = "agent") -> int:
    """Two trials for each CPU, as far as the largest fits in four fifths of the engine's memory.

    Each of a trial's containers counts at its limit.
    """
    largest_mb = max(
        grader.suite.config.limits.memory_mb * container_count(grader.suite, grader.eval, phase)
        for grader in set(graders)
    )
    by_memory = int(engine.info["MemTotal"] * 0.8) // (largest_mb * 2**20)
    return max(1, min(by_memory, 2 * int(engine.info["NCPU"]), MAX_DEFAULT_CONCURRENCY))


async def each(items: Iterable[T], action: Callable[[T], Awaitable[None]], concurrency: int) -> None:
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


def run_to_end(work: Coroutine[Any, Any, T]) -> T:
    """asyncio.run, where SIGTERM winds down as Ctrl-C does, and no grader waits for a thread."""

    async def main() -> T:
        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        assert task
        loop.set_default_executor(ThreadPoolExecutor(MAX_THREADS))
        with contextlib.suppress(RuntimeError):  # only the main thread can take signals
            loop.add_signal_handler(signal.SIGTERM, task.cancel)
        return await work

    try:
        return asyncio.run(main())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None
